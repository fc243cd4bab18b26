package http

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/sink"
)

// lineEncoder writes rows in InfluxDB's line protocol.
type lineEncoder struct {
	measurement []byte
	// tags are in order of name, which InfluxDB reads fastest.
	tags []tag
	// fields and time are nil for their defaults.
	fields, time *jq.Expr
	integers     []string
	times        timetext.Parser
}

type tag struct {
	name  string
	value *jq.Expr
}

func newLineEncoder(spec sink.Spec, cfg *config.Point) (*lineEncoder, error) {
	e := &lineEncoder{integers: cfg.Integers, times: spec.Times}
	var nameErr, fieldsErr, timeErr error
	e.measurement, nameErr = appendName(nil, []byte(cmp.Or(cfg.Measurement, spec.Collection)), ", ")
	if strings.HasPrefix(cfg.Measurement, "#") {
		nameErr = errors.New("cannot start with #, which marks a comment")
	}
	e.fields, fieldsErr = config.SinkJQ(cfg.Fields)
	e.time, timeErr = config.SinkJQ(cfg.Time)
	errs := []error{config.At(nameErr, "measurement"), config.At(fieldsErr, "fields"), config.At(timeErr, "time")}
	for name, source := range cfg.Tags.All() {
		value, err := config.SinkJQ(cmp.Or(source, jq.Field(name)))
		_, nameErr := appendName(nil, []byte(name), keySpecials)
		e.tags, errs = append(
			e.tags, tag{name, value},
		), append(
			errs, config.At(errors.Join(err, nameErr), "tags", name),
		)
	}
	slices.SortFunc(e.tags, func(a, b tag) int { return strings.Compare(a.name, b.name) })
	return e, errors.Join(errs...)
}

// origin is what a reading's id tells.
type origin struct {
	isReading           bool
	prefix, device, key string
	time                time.Time
}

func originOf(id string) (o origin) {
	o.device, o.time, o.isReading = reading.ParseID(id)
	if o.isReading {
		var rest string
		o.prefix, rest, _ = strings.Cut(id, string(reading.AppendInstant(nil, o.device, o.time)))
		_, o.key, _ = strings.Cut(rest, "/")
	}
	return o
}

// encode returns nil for a row without a value, which is no point.
func (e *lineEncoder) encode(ctx context.Context, in *sink.Input) ([]byte, error) {
	from := originOf(in.ID)
	line, err := e.appendTags(ctx, append(make([]byte, 0, 64+len(in.Value.JSON())), e.measurement...), in, &from)
	if err != nil {
		return nil, err
	}
	series := len(line)
	line, err = e.appendFields(ctx, line, in, &from)
	if err != nil || len(line) == series {
		return nil, err
	}
	line[series] = ' '
	at, err := e.timeOf(ctx, in, &from)
	if err != nil {
		return nil, fmt.Errorf("time: %w", err)
	}
	if at.Before(time.Unix(0, math.MinInt64+2)) || at.After(time.Unix(0, math.MaxInt64-1)) {
		return nil, fmt.Errorf("time: %s is outside InfluxDB's years, 1677 to 2262", at.Format(time.RFC3339))
	}
	return strconv.AppendInt(append(line, ' '), at.UnixNano(), 10), nil
}

// appendTags, by default, writes all that tells one row from another at the
// same time, since InfluxDB keeps one point for each.
func (e *lineEncoder) appendTags(ctx context.Context, line []byte, in *sink.Input, from *origin) (_ []byte, err error) {
	add := func(name, value string) {
		if value == "" || err != nil {
			return
		}
		line, _ = appendName(append(line, ','), []byte(name), keySpecials) // checked with the configuration
		line, err = appendName(append(line, '='), []byte(value), keySpecials)
		if err != nil {
			err = fmt.Errorf("tag %s: %w", name, err)
		}
	}
	for _, t := range e.tags {
		value, failure := in.Text(ctx, t.value)
		if failure != nil {
			return nil, fmt.Errorf("tag %s: %w", t.name, failure)
		}
		add(t.name, value)
	}
	if e.tags != nil {
		return line, err
	}
	if !from.isReading {
		add("id", in.ID)
	}
	add("device", from.device)
	add("key", from.key)
	add("prefix", from.prefix)
	if in.Number > 1 {
		add("row", strconv.Itoa(in.Number))
	}
	return line, err
}

// appendFields writes a comma before each field.
func (e *lineEncoder) appendFields(
	ctx context.Context, line []byte, in *sink.Input, from *origin,
) (_ []byte, err error) {
	object := in.Value.JSON()
	if e.fields != nil {
		object, err = in.Eval(ctx, e.fields)
		if err != nil {
			return nil, fmt.Errorf("fields: %w", err)
		}
	} else if values := jq.Member(object, "values"); values != nil && from.isReading {
		object = values
	}
	if kind := jq.KindOf(object); kind != jq.Object && kind != jq.Null {
		object = fmt.Appendf(nil, `{"value":%s}`, object)
	}
	for name, value := range jq.Members(object) {
		// InfluxDB has no null, and allows no field called time.
		if jq.KindOf(value) == jq.Null || string(name) == "time" {
			continue
		}
		line, err = appendName(append(line, ','), name, keySpecials)
		if err == nil {
			line, err = appendValue(append(line, '='), value, slices.Contains(e.integers, string(name)))
		}
		if err != nil {
			return nil, fmt.Errorf("field %.40q: %w", name, err)
		}
	}
	return line, nil
}

func (e *lineEncoder) timeOf(ctx context.Context, in *sink.Input, from *origin) (at time.Time, err error) {
	var text string
	if e.time != nil {
		text, err = in.Text(ctx, e.time)
	} else {
		text, err = jq.Text(jq.Member(in.Value.JSON(), "time"))
	}
	switch {
	case err != nil:
		return at, err
	case text != "" || e.time != nil:
		return e.times.Parse(text)
	case from.isReading:
		return from.time, nil
	}
	return in.UpdatedAt, nil
}

func appendValue(line, value []byte, integer bool) ([]byte, error) {
	text, err := jq.TextBytes(value)
	switch kind := jq.KindOf(value); {
	case err != nil:
		text = value // an array or object, as JSON in a string
	case integer:
		number, err := sink.ParseInteger(bytes.TrimSpace(text))
		return append(strconv.AppendInt(line, number, 10), 'i'), err
	case kind == jq.Number:
		_, err := sink.ParseFloat(text)
		return append(line, text...), err
	case kind == jq.Boolean:
		return append(line, text...), nil
	}
	return append(appendEscaped(append(line, '"'), text, `"\`), '"'), nil
}

const keySpecials = ", ="

// appendName writes a measurement, a key or a tag's value. Versions of
// InfluxDB disagree on a backslash before a delimiter, so that is refused.
func appendName(line, name []byte, specials string) ([]byte, error) {
	if len(name) == 0 {
		return nil, errors.New("line protocol has no empty names")
	}
	for i, b := range name {
		if b == '\\' && (i == len(name)-1 || strings.IndexByte(specials, name[i+1]) >= 0) {
			return nil, fmt.Errorf("line protocol cannot hold the backslash in %.40q", name)
		}
	}
	return appendEscaped(line, name, specials), nil
}

// appendEscaped spells out line breaks, which line protocol cannot hold, as \n and \r.
func appendEscaped(line, text []byte, specials string) []byte {
	for _, b := range text {
		switch {
		case b == '\n':
			line = append(line, `\n`...)
		case b == '\r':
			line = append(line, `\r`...)
		case b == '\t' && specials[0] != '"':
			line = append(line, `\t`...)
		case strings.IndexByte(specials, b) >= 0:
			line = append(line, '\\', b)
		default:
			line = append(line, b)
		}
	}
	return line
}
