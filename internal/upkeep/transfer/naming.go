package transfer

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// Naming says where the id of a row comes from, if the row is not in the form
// of an export. Each part is a column or a field, or jq if it starts with ".",
// "(" or a double quote. With Time set, rows are stored as readings.
type Naming struct {
	ID                string
	Device, Time, Key string
}

func isJQ(part string) bool { return part != "" && strings.ContainsRune(`.("`, rune(part[0])) }

// columns returns the columns that the naming reads, or would by default.
func (n Naming) columns() []string {
	if n == (Naming{}) {
		return []string{idColumn, "device", "time"}
	}
	var names []string
	for _, part := range []string{n.ID, n.Device, n.Time, n.Key} {
		if part != "" && !isJQ(part) {
			names = append(names, part)
		}
	}
	if n.Time != "" && n.Device == "" {
		names = append(names, "device")
	}
	return names
}

// namer makes records of foreign rows, which it keeps whole.
type namer struct {
	id, device, time, key *jq.Expr
	times                 timetext.Parser
	scratch               []byte
}

// newNamer fills in the defaults from the fields that the first row has.
func newNamer(n Naming, times timetext.Parser, fields []string) (*namer, error) {
	find := func(name string) string {
		for _, field := range fields {
			if strings.EqualFold(field, name) {
				return field
			}
		}
		return ""
	}
	if n.ID == "" && n.Time == "" {
		if n == (Naming{}) {
			n.ID = find(idColumn)
		}
		if n.ID == "" {
			n.Time = find("time")
		}
	}
	if n.ID == "" && n.Device == "" {
		n.Device = find("device")
	}
	if n.ID == "" && (n.Time == "" || n.Device == "") {
		return nil, fmt.Errorf(
			"the rows have no id, only %.300s: name its column with --id, or those of a reading with --device and --time",
			fmt.Sprintf("%q", fields),
		)
	}
	m := &namer{times: times}
	for into, part := range map[**jq.Expr]string{&m.id: n.ID, &m.device: n.Device, &m.time: n.Time, &m.key: n.Key} {
		if part == "" {
			continue
		}
		if !isJQ(part) {
			part = jq.Field(part)
		}
		var err error
		if *into, err = jq.Compile(part); err != nil {
			return nil, fmt.Errorf("%s: %w", part, err)
		}
	}
	return m, nil
}

func (m *namer) change(ctx context.Context, object []byte) (c store.Change, err error) {
	if m.id != nil {
		c.ID, err = required(ctx, m.id, object)
		if err == nil {
			c.Data, err = record.ParseData(object)
		}
		return c, err
	}
	r := reading.Reading{Values: object}
	if r.Device, err = required(ctx, m.device, object); err != nil {
		return c, err
	}
	text, err := required(ctx, m.time, object)
	if err != nil {
		return c, err
	}
	if r.Time, err = m.times.Parse(text); err != nil {
		return c, withFlag(err)
	}
	if m.key != nil {
		if r.Key, err = m.key.Text(ctx, object); err != nil {
			return c, fmt.Errorf("%s: %w", m.key, err)
		}
	}
	m.scratch = r.AppendID(m.scratch[:0])
	c.ID = string(m.scratch)
	m.scratch = r.AppendData(m.scratch[:0])
	c.Data, err = record.ParseData(m.scratch)
	return c, err
}

func required(ctx context.Context, e *jq.Expr, object []byte) (string, error) {
	text, err := e.Text(ctx, object)
	switch {
	case err != nil:
		return "", fmt.Errorf("%s: %w", e, err)
	case text == "":
		return "", fmt.Errorf("%s is empty or missing", strings.TrimPrefix(e.String(), "."))
	}
	return text, nil
}

// withFlag names the flag behind the setting that a time's error asks for.
func withFlag(err error) error {
	switch {
	case errors.Is(err, timetext.ErrNoZone):
		return fmt.Errorf("%w (--timezone)", err)
	case errors.Is(err, timetext.ErrAmbiguous):
		return fmt.Errorf("%w (--time-format)", err)
	default:
		return err
	}
}
