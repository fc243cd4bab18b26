package sql

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/jq"
)

// Whatever a column takes is text that converts to itself, and stays within its field of COPY.
func FuzzColumnValues(f *testing.F) {
	for _, value := range []string{`" 1e3"`, `"No"`, `"2026/1/2 8:00"`, `"9999-12-31T23:59:59-01:00"`, `1767322800.5`, `"a\u0000\t\\N"`, `{"a":[1]}`, `""`} {
		f.Add([]byte(value))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		value = bytes.TrimSpace(value)
		if !json.Valid(value) || !utf8.Valid(value) {
			return
		}
		for _, d := range []*dialect{&postgresDialect, &mysqlDialect, &sqliteDialect} {
			table := &Table{dialect: d}
			table.times.Zone = time.UTC
			for kind := range d.types {
				field, err := table.convert(value, kind)
				if err != nil || field == nil {
					continue
				}
				again, err := table.convert(jq.Quote(string(field)), kind)
				if kind != config.JSONColumn && (err != nil || !bytes.Equal(again, field)) {
					t.Errorf("%s as %s gives %q, and that gives %q, %v", value, kind, field, again, err)
				}
				if copied := appendCopyField(
					nil, field,
				); bytes.ContainsAny(copied, "\t\r\n") ||
					string(copied) == `\N` {
					t.Errorf("%q is copied as %q", field, copied)
				}
			}
		}
	})
}
