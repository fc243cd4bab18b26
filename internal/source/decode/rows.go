package decode

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/record"
)

// MaxRows is the most rows that one response may give.
const MaxRows = 2_000_000

var errTooManyRows = fmt.Errorf("gives more than the limit of %d rows: ask for less at a time", MaxRows)

// Batch is what one response holds, or a part of that. It shares memory with the document.
type Batch struct {
	Readings []reading.Reading
	Rejected []Rejected
}

// Rejected is a row that gives no reading.
type Rejected struct {
	// Row is compact JSON, which Decoder.Row can try again.
	Row []byte
	// Device is the row's own, if it has one, or else the one asked for.
	Device string
	Cause  string
}

// Len returns the number of rows, usable or not.
func (b Batch) Len() int { return len(b.Readings) + len(b.Rejected) }

func (b *Batch) add(row *mapped) {
	if row.rejected != nil {
		b.Rejected = append(b.Rejected, *row.rejected)
	} else {
		b.Readings = append(b.Readings, row.Reading)
	}
}

// mapped is one row as a reading, or as rejected.
type mapped struct {
	reading.Reading
	// later is the other meaning of a time in a repeated hour, or else the same.
	later    time.Time
	rejected *Rejected // nil if there is a reading
	size     int       // of the row's JSON
}

func (m *mapped) isAmbiguous() bool { return !m.later.Equal(m.Time) }

// Rows is Read for JSON from Parse, and returns all rows at once.
func (d *Decoder) Rows(ctx context.Context, json []byte, asked string, from time.Time) (Batch, error) {
	c := Contents{decoder: d, doc: &Document{json: json}, asked: asked}
	err := c.read(ctx, from, c.gather)
	return c.batch, err
}

// scan maps each row of a document, and checks its shape. The function visit must not
// keep its argument, and its errors come back as they are.
func (d *Decoder) scan(ctx context.Context, doc *Document, asked string, visit func(*mapped) error) error {
	if string(doc.json) == noContent {
		return nil
	}
	mapper, records := d.newMapper(asked), d.Bound(d.records)
	var seen shape
	var row mapped
	var stop, failure error // of visit and of records
	take := func() error {
		if seen.rows == MaxRows {
			return errTooManyRows
		}
		d.note(&seen, &row)
		stop = visit(&row)
		return stop
	}
	read := func(value jq.Value) error {
		r, later, err := mapper.read(ctx, value)
		row = mapped{Reading: r, later: later, size: len(mapper.row.JSON())}
		if err != nil {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			row = mapped{rejected: &Rejected{mapper.row.JSON(), mapper.owner, err.Error()}, size: row.size}
		}
		return take()
	}
	var start []byte
	err := d.pieces(ctx, doc, records, func(json []byte) error {
		bad, json := splitUnreadable(json)
		if start == nil {
			start = json
		}
		for _, line := range bad {
			row = mapped{rejected: &Rejected{line, asked, unreadableCause(line).Error()}, size: len(line)}
			failure = take()
			if failure != nil {
				return failure
			}
		}
		failure = records.Run(ctx, jq.Raw(json), read, mapper.askedVariables...)
		return failure
	})
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case stop != nil:
		return stop
	case errors.Is(err, jq.ErrTooLarge):
		return fmt.Errorf("records: %w", d.Explain(err))
	case err != nil && failure == nil:
		return err
	}
	return d.checkShape(start, seen, failure)
}

// Row reads one row that Rows has rejected before.
func (d *Decoder) Row(ctx context.Context, row []byte, asked string) (reading.Reading, error) {
	if err := unreadableCause(row); err != nil {
		return reading.Reading{}, err
	}
	r, _, err := d.newMapper(asked).read(ctx, jq.Raw(row))
	return r, err
}

// mapper makes readings of one response's rows.
type mapper struct {
	*Decoder
	asked string
	// owner is the device under which the row is set aside, and tried again.
	owner string
	// The expressions that come before a row's device is known read
	// askedVariables. The others read variables, with the columns of columnsOf.
	askedVariables, variables [][]byte
	columnsOf                 string
	row                       jq.Value
	// Neighbouring rows mostly share these, and so share one string.
	lastDevice, lastKey string
}

func (d *Decoder) newMapper(asked string) *mapper {
	variables := [][]byte{jq.Quote(asked), d.columnsJSON(asked)}
	return &mapper{Decoder: d, asked: asked, askedVariables: variables, variables: variables, columnsOf: asked}
}

// read returns a row's reading, and the later meaning of its time.
func (m *mapper) read(ctx context.Context, row jq.Value) (r reading.Reading, later time.Time, err error) {
	r.Device, err = m.start(ctx, row)
	if err != nil {
		return r, later, err
	}
	r.Time, later, err = m.readTime(ctx)
	if err != nil {
		return r, later, err
	}
	if m.key != nil {
		key, err := m.text(ctx, "key", m.key, m.variables)
		if err != nil {
			return r, later, err
		}
		r.Key = intern(&m.lastKey, key)
	}
	r.Values, err = m.values.OneOf(ctx, &m.row, m.variables...)
	if err == nil {
		err = m.checkValues(&r)
	}
	if err != nil {
		return r, later, fmt.Errorf("values: %w", err)
	}
	return r, later, nil
}

// start turns to a row, and returns its device.
func (m *mapper) start(ctx context.Context, row jq.Value) (string, error) {
	m.row, m.owner = row, m.asked
	if m.device == nil {
		return m.asked, nil
	}
	text, err := m.text(ctx, "device", m.device, m.askedVariables)
	if err != nil {
		return "", err
	} else if len(text) == 0 {
		return "", fmt.Errorf("device: %s gives nothing", m.device)
	}
	device := intern(&m.lastDevice, text)
	if !m.isDerived(device) {
		m.owner = device
	}
	if m.readsColumns && m.columnsOf != m.owner {
		m.variables, m.columnsOf = [][]byte{m.variables[0], m.columnsJSON(m.owner)}, m.owner
	}
	return device, nil
}

func (m *mapper) text(ctx context.Context, key string, e *jq.Expr, variables [][]byte) ([]byte, error) {
	value, err := e.OneOf(ctx, &m.row, variables...)
	if err == nil {
		value, err = jq.TextBytes(value)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	return bytes.TrimSpace(value), nil
}

// intern returns text as a string, which is last if that is equal.
func intern(last *string, text []byte) string {
	if *last != string(text) {
		*last = string(text)
	}
	return *last
}

func (m *mapper) readTime(ctx context.Context) (earlier, later time.Time, err error) {
	text, err := m.text(ctx, "time", m.time, m.variables)
	if err != nil {
		return earlier, later, err
	} else if len(text) == 0 {
		return earlier, later, fmt.Errorf("time: %s gives nothing", m.time)
	}
	earlier, later, err = m.times.ParseBoth(string(text))
	switch {
	case errors.Is(err, timetext.ErrAmbiguous):
		err = fmt.Errorf("time: %w (the key is row_time_format)", err)
	case err != nil:
		err = fmt.Errorf("time: %w", err)
	case earlier.Year() == 1:
		err = fmt.Errorf("time: %.64q is in the year 1, which platforms write for no time", string(text))
	}
	return earlier, later, err
}

func (m *mapper) checkValues(r *reading.Reading) error {
	if len(m.stored) > 0 && onlyNull(r.Values) {
		row := m.row.JSON()
		if name, object := m.values.Absent(row); object != nil {
			return fmt.Errorf("the row has no %s", jq.Field(name))
		}
		if jq.KindOf(row) == jq.Object &&
			!slices.ContainsFunc(m.stored, func(name string) bool { return jq.Member(row, name) != nil }) {
			return fmt.Errorf("the row has no %s", jq.Field(m.stored[0]))
		}
	}
	if mayNestTooDeep(r.Values) || hasSurrogate(r.Values) {
		_, err := record.ParseData(r.AppendData(nil))
		return err
	}
	return nil
}

// onlyNull recognises what values gives when the platform has renamed its fields.
func onlyNull(values []byte) bool {
	for _, member := range jq.Members(values) {
		if jq.KindOf(member) != jq.Null {
			return false
		}
	}
	return bytes.HasSuffix(values, []byte("null")) || bytes.HasSuffix(values, []byte("null}"))
}

func mayNestTooDeep(values []byte) bool {
	return len(values) >= 2*record.MaxNesting &&
		bytes.Count(values, []byte("{"))+bytes.Count(values, []byte("[")) >= record.MaxNesting
}

// hasSurrogate finds an escape that is not valid in a record without its other half.
func hasSurrogate(values []byte) bool {
	return bytes.IndexByte(values, '\\') >= 0 &&
		(bytes.Contains(values, []byte(`\ud`)) || bytes.Contains(values, []byte(`\uD`)))
}
