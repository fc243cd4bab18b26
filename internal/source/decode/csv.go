package decode

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/syncline/syncline/internal/format/csv"
	"github.com/syncline/syncline/internal/format/jq"
)

// maxGrowth bounds how many times larger than a table its JSON may be, where
// every row repeats every name in the header.
const maxGrowth = 100

// fromCSV gives each row as an object of strings: CSV has no types, and station
// 01491000 is no number.
func (d *Decoder) fromCSV(text []byte, size int, yield func(array []byte, last bool) error) error {
	table, err := csv.NewReader(bytes.NewReader(text), d.table)
	if errors.Is(err, csv.ErrEmpty) {
		return yield([]byte("[]"), true)
	} else if err != nil {
		return fmt.Errorf("the response is not CSV: %w", err)
	}
	if d.required != "" {
		if _, err := table.Require(d.required); err != nil {
			return fmt.Errorf(
				"the response is not the expected CSV, with a column called %q for time; it starts %s", d.required,
				Excerpt(text),
			)
		}
	}
	names := make([][]byte, len(table.Header()))
	for i, name := range table.Header() {
		names[i] = append(jq.Quote(name), ':')
	}
	rows := newRowArray(2*len(text), size)
	for rows.written() <= maxGrowth*int64(len(text))+1<<20 {
		cells, err := table.Read()
		if !errors.Is(err, io.EOF) {
			if err := rows.makeRoom(yield); err != nil {
				return err
			}
		}
		if misfit, ok := errors.AsType[*csv.RowError](err); ok {
			rows.setAside(misfit.Error(), strings.Join(misfit.Cells, string(table.Separator())))
			continue
		}
		switch {
		case errors.Is(err, io.EOF) && rows.empty() && len(names) == 1 && d.required == "":
			return fmt.Errorf("the response is a message, not data: %s", Excerpt(text))
		case errors.Is(err, io.EOF):
			return yield(rows.document(), true)
		case err != nil:
			return fmt.Errorf("the response is not CSV: %w", err)
		}
		rows.good = append(rows.good, '{')
		for i, cell := range cells {
			rows.good = append(jq.AppendQuote(append(rows.good, names[i]...), cell), ',')
		}
		rows.good = append(rows.good[:len(rows.good)-1], "},"...)
	}
	return fmt.Errorf(
		"the response's rows are far shorter than its header of %d columns: as JSON it would grow over %d times",
		len(names), maxGrowth,
	)
}
