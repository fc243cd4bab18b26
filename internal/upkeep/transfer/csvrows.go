package transfer

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/format/csv"
	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/format/numtext"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// csvRows reads an exported sheet or any other table. A place is a line.
type csvRows struct {
	table   *csv.Reader
	options ImportOptions
	object  []byte

	// These describe a foreign table.
	namer  *namer
	keys   []key
	isText []bool

	// These describe an exported sheet.
	data                         *field
	id, updatedAt, deleted, json int
	untouched                    []string
}

func newCSVRows(text io.Reader, reopen func() *bufio.Reader, options ImportOptions) (*csvRows, error) {
	named := options.columns()
	layout := csv.Options{Expect: named, UnitRows: options.UnitRows}
	table, err := csv.NewReader(text, layout)
	if err != nil {
		return nil, err
	}
	header := table.Header()
	r := &csvRows{
		table:   table,
		options: options,
		id: table.Column(
			idColumn,
		),
		updatedAt: table.Column(updatedAtColumn),
		deleted:   table.Column(deletedColumn),
		json:      table.Column(dataColumn),
	}
	exported := options.Naming == (Naming{}) && r.id >= 0 && r.json >= 0 && (r.updatedAt >= 0 || len(header) == 2)
	if options.Decimal == 0 && exported && table.Separator() == ',' {
		r.options.Decimal = numtext.Point
	} else if options.Decimal == 0 {
		sample, err := csv.NewReader(reopen(), layout)
		if err != nil {
			return nil, err
		}
		r.options.Decimal = decimalOf(sample)
	}
	if exported {
		r.data, r.untouched = newField(""), make([]string, len(header))
		for i, title := range table.HeaderAsWritten() {
			if !r.isOwn(i) {
				r.data.add(title, i)
			}
		}
		return r, nil
	}
	for _, title := range header {
		r.keys, r.isText = append(r.keys, keyOf(title)), append(r.isText, slices.Contains(named, title))
	}
	for _, name := range named {
		if _, err := table.Require(name); err != nil && options.Naming != (Naming{}) {
			return nil, err
		}
	}
	r.namer, err = newNamer(options.Naming, options.Times, header)
	return r, err
}

func (r *csvRows) isOwn(column int) bool {
	return column == r.id || column == r.updatedAt || column == r.deleted || column == r.json
}

func (*csvRows) line(place int64) int { return int(place) }

func (r *csvRows) next(ctx context.Context) (row, error) {
	cells, err := r.table.Read()
	if err != nil {
		return row{}, err
	}
	next := row{place: int64(r.table.Line()), foreign: r.namer != nil}
	if next.foreign {
		next.Change, err = r.foreign(ctx, cells)
	} else {
		next.Change, err = r.exported(cells)
	}
	if err != nil {
		return row{}, &rowError{next.place, err}
	}
	return next, nil
}

// foreign leaves out empty cells, and keeps those that name the row as text.
func (r *csvRows) foreign(ctx context.Context, cells []string) (c store.Change, err error) {
	object := append(r.object[:0], '{')
	for i, cell := range cells {
		if cell == "" {
			continue
		}
		object = r.keys[i].appendTo(object)
		if r.isText[i] {
			object = jq.AppendQuote(object, cell)
		} else if object, err = appendTyped(object, cell, r.options.Decimal); err != nil {
			return c, err
		}
	}
	r.object = append(object, '}')
	return r.namer.change(ctx, r.object)
}

func (r *csvRows) exported(cells []string) (c store.Change, err error) {
	c.ID = idOf(cells[r.id])
	if r.updatedAt >= 0 {
		if c.UpdatedAt, err = r.options.updatedAt(cells[r.updatedAt]); err != nil {
			return c, err
		}
	}
	if r.deleted >= 0 {
		switch strings.ToLower(cells[r.deleted]) {
		case "true":
			return c, nil
		case "", "false":
		default:
			return c, errors.New("deleted must be true, false or empty")
		}
	}
	if cells[r.json] != "" {
		c.Data, err = record.ParseData([]byte(cells[r.json]))
		if err != nil || r.agrees(c.Data, cells) {
			return c, err
		}
	}
	r.object, err = r.data.gather(r.object[:0], cells, c.Data, r.options.Decimal)
	if err == nil {
		c.Data, err = record.ParseData(r.object)
	}
	return c, err
}

// agrees reports whether a row's cells are as the export of data wrote them.
// If not, someone has edited them, and they count.
func (r *csvRows) agrees(data record.Data, cells []string) bool {
	if r.data.fields == nil {
		return true
	}
	clear(r.untouched)
	whole := r.data.spread(data, r.untouched)
	for i, cell := range cells {
		if !r.isOwn(i) && cell != r.untouched[i] {
			return false
		}
	}
	return whole
}
