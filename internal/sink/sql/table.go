// Package sql keeps a table of PostgreSQL, MySQL, MariaDB or SQLite equal to a
// collection. The sink's checkpoint lives in the same database and commits
// with the rows, so each change is applied exactly once.
package sql

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/outbound"
	"github.com/syncline/syncline/internal/sink"
)

// column is a column's name with the type of the values bound to it.
type column struct {
	name string
	kind config.ColumnType
}

// tableName is a table, in the connection's own schema if none is named.
type tableName struct{ schema, name string }

func (n tableName) String() string { return strings.TrimPrefix(n.schema+"."+n.name, ".") }

// Table is a sink.Destination. A row's fields are the record's id, the
// columns' values and the row's number, as text; nil is NULL.
type Table struct {
	database database
	dialect  *dialect
	name     tableName
	id       column
	columns  []column
	values   []*jq.Expr
	index    []string
	// manyRows gives a new table a column of row numbers.
	manyRows bool
	times    timetext.Parser
	timeout  time.Duration
}

// New returns the table that cfg describes. A relative SQLite file is in dir.
func New(spec sink.Spec, cfg *config.SQLSink, dir string) (*Table, error) {
	t := &Table{
		name: tableName{name: cmp.Or(cfg.Table, spec.Name)}, id: column{cfg.IDColumn, config.TextColumn},
		index: cfg.Index, manyRows: spec.Rows != nil, times: spec.Times, timeout: cfg.Timeout.Std(),
	}
	if schema, name, qualified := strings.Cut(t.name.name, "."); qualified {
		t.name = tableName{schema, name}
	}
	if strings.EqualFold(t.name.name, checkpointTable) {
		return nil, config.At(errors.New("is where sinks keep their positions"), "table")
	}
	for name, c := range cfg.Columns.All() {
		value, err := config.SinkJQ(cmp.Or(c.Value, jq.Field(name)))
		if err != nil {
			return nil, config.At(err, "columns", name)
		}
		t.columns, t.values = append(t.columns, column{name, c.Type}), append(t.values, value)
	}
	address, err := cfg.Address()
	if err != nil {
		return nil, config.At(err, "url")
	}
	switch address.Scheme {
	case "postgres":
		t.dialect = &postgresDialect
		t.database, err = newPostgres(address)
	case "mysql":
		var secure *tls.Config
		if cfg.TLS != nil {
			secure, err = outbound.TLSConfig(cfg.TLS)
			if err != nil {
				return nil, err
			}
		}
		t.dialect = &mysqlDialect
		t.database, err = newMySQL(address, secure)
	default:
		if t.name.schema != "" {
			return nil, config.At(errors.New("SQLite has no schemas: leave out the dot"), "table")
		}
		t.dialect, t.database = &sqliteDialect, newSQLite(address.Path, dir)
	}
	return t, config.At(err, "url")
}

func (t *Table) String() string { return fmt.Sprintf("%s, table %s", t.database, t.name) }

// Encode implements sink.Destination. A deleted record has no rows.
func (t *Table) Encode(ctx context.Context, in *sink.Input) (sink.Row, error) {
	if in.Deleted {
		return nil, nil
	}
	if !t.dialect.takesNUL && strings.IndexByte(in.ID, 0) >= 0 {
		return nil, fmt.Errorf("the id %w", errNUL)
	}
	row := make(sink.Row, len(t.columns)+2)
	key := strconv.AppendInt(append(make([]byte, 0, len(in.ID)+6), in.ID...), int64(in.Number), 10)
	row[0], row[len(row)-1] = key[:len(in.ID)], key[len(in.ID):]
	for i, c := range t.columns {
		value, err := in.Eval(ctx, t.values[i])
		if err == nil {
			row[i+1], err = t.convert(value, c.kind)
		}
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", c.name, err)
		}
	}
	return row, nil
}

var errNUL = errors.New("holds the character NUL, which PostgreSQL cannot store")

// convert writes a JSON value as text that the database reads as the given
// type. The result does not change when the next record is encoded.
func (t *Table) convert(value []byte, kind config.ColumnType) ([]byte, error) {
	if jq.KindOf(value) == jq.Null {
		return nil, nil
	}
	if kind == config.JSONColumn {
		return value, nil
	}
	text, err := jq.TextBytes(value)
	if kind == config.TextColumn {
		switch {
		case err != nil:
			return value, nil // an array or object, as JSON
		case !t.dialect.takesNUL && bytes.IndexByte(text, 0) >= 0:
			return nil, errNUL
		}
		return text, nil
	}
	text = bytes.TrimSpace(text)
	if err != nil || len(text) == 0 {
		return nil, err
	}
	switch kind {
	case config.IntegerColumn:
		number, err := sink.ParseInteger(text)
		return strconv.AppendInt(nil, number, 10), err
	case config.BooleanColumn:
		return parseBoolean(text)
	case config.TimeColumn:
		at, err := t.times.Parse(string(text))
		return at.AppendFormat(make([]byte, 0, 32), t.dialect.timeLayout), err
	default:
		_, err := sink.ParseFloat(text)
		return text, err
	}
}

func parseBoolean(text []byte) ([]byte, error) {
	switch strings.ToLower(string(text)) {
	case "true", "t", "yes", "y", "on", "1":
		return []byte("1"), nil
	case "false", "f", "no", "n", "off", "0":
		return []byte("0"), nil
	}
	return nil, fmt.Errorf("%.40q is neither true nor false", text)
}
