package transfer

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// jsonRows reads objects that follow one another, however they are laid out,
// or that stand in an array. A place is an offset in the text.
type jsonRows struct {
	decoder *jsontext.Decoder
	budget  *io.LimitedReader
	maxRow  int64
	reopen  func() *bufio.Reader
	options ImportOptions
	started bool
	namer   *namer // nil while rows are in the form of an export
}

func newJSONRows(text io.Reader, reopen func() *bufio.Reader, options ImportOptions, maxData int) *jsonRows {
	// The room beyond the record's limit is for indentation and reading ahead.
	r := &jsonRows{
		budget:  &io.LimitedReader{R: text},
		maxRow:  4*int64(maxData) + 1<<20,
		reopen:  reopen,
		options: options,
	}
	r.decoder = jsontext.NewDecoder(r.budget, jsontext.AllowDuplicateNames(true))
	return r
}

func (r *jsonRows) next(ctx context.Context) (row, error) {
	object, place, err := r.nextObject()
	if errors.Is(err, io.EOF) {
		return row{}, err
	}
	if err == nil && !r.started {
		r.started, err = true, r.chooseForm(object)
	}
	next := row{place: place, foreign: r.namer != nil}
	if err == nil && next.foreign {
		next.Change, err = r.namer.change(ctx, object)
	} else if err == nil {
		next.Change, err = r.exported(object)
	}
	if err != nil {
		return row{}, &rowError{place, err}
	}
	return next, nil
}

// wrapsRows explains an object that has no id but a list of objects.
func wrapsRows(object []byte) error {
	for name, value := range jq.Members(object) {
		if bytes.HasPrefix(bytes.TrimLeft(value, "[ \t\r\n"), []byte("{")) && jq.KindOf(value) == jq.Array {
			return fmt.Errorf("the rows seem to be inside %s: import that array alone", jq.Field(string(name)))
		}
	}
	return nil
}

func (r *jsonRows) nextObject() (object []byte, place int64, err error) {
	r.budget.N = r.maxRow
	for err == nil && object == nil {
		place = r.decoder.InputOffset()
		if kind := r.decoder.PeekKind(); kind == '[' && r.decoder.StackDepth() == 0 || kind == ']' {
			_, err = r.decoder.ReadToken()
		} else {
			object, err = r.decoder.ReadValue()
		}
	}
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case err != nil && r.budget.N == 0:
		err = fmt.Errorf(
			"the row is longer than the limit of %d MiB; if the rows are inside this value, take them out first",
			r.maxRow>>20,
		)
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the file ends in the middle of its JSON")
	case malformed:
		err = fmt.Errorf("not JSON: %w", syntax.Err)
	case err == nil && jq.KindOf(object) != jq.Object:
		err = fmt.Errorf("%s stands where a row's object should", jq.KindOf(object))
	}
	return object, place, err
}

// chooseForm lets the first row decide for the file, so that a mistyped line of
// an export is an error and not a record of another shape.
func (r *jsonRows) chooseForm(first []byte) (err error) {
	var fields []string
	exported := r.options.Naming == Naming{} &&
		(jq.Member(first, dataColumn) != nil || string(jq.Member(first, deletedColumn)) == "true")
	for name := range jq.Members(first) {
		fields, exported = append(fields, string(name)), exported && inExport(name)
	}
	if !exported {
		r.namer, err = newNamer(r.options.Naming, r.options.Times, fields)
	}
	if err != nil || exported && jq.Member(first, idColumn) == nil {
		return cmp.Or(wrapsRows(first), err)
	}
	return nil
}

// inExport also allows what the API and a flow's input add to a record.
func inExport(name []byte) bool {
	switch string(name) {
	case idColumn, updatedAtColumn, dataColumn, deletedColumn, "fingerprint", "from":
		return true
	default:
		return false
	}
}

func (r *jsonRows) exported(object []byte) (c store.Change, err error) {
	var updatedAt string
	var data []byte
	deleted := false
	for name, value := range jq.Members(object) {
		switch string(name) {
		case idColumn:
			c.ID, err = jq.Text(value)
		case updatedAtColumn:
			updatedAt, err = jq.Text(value)
		case dataColumn:
			data = value
		case deletedColumn:
			deleted = string(value) == "true"
		}
		if err != nil || !inExport(name) {
			return c, fmt.Errorf(`unexpected %q: a line is {"id":"...","data":{...}}, as the first one is`, name)
		}
	}
	if c.UpdatedAt, err = r.options.updatedAt(updatedAt); err != nil {
		return c, err
	}
	switch {
	case deleted && jq.KindOf(data) != jq.Null:
		return c, errors.New(`the row has both "deleted":true and data`)
	case deleted:
		return c, nil
	case data == nil:
		return c, errors.New(`the row has neither data nor "deleted":true`)
	}
	c.Data, err = record.ParseData(data)
	return c, err
}

// line reads the file again, which costs less than counting lines on the way.
func (r *jsonRows) line(place int64) int {
	text, line := r.reopen(), 1
	for offset := int64(0); ; offset++ {
		b, err := text.ReadByte()
		if err != nil || offset >= place && b > ' ' && b != ',' {
			return line
		}
		if b == '\n' {
			line++
		}
	}
}
