package sink

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/store"
)

// A record that passes one of these limits is set aside.
const (
	maxRows        = 100_000
	maxRecordBytes = 64 << 20
	maxMappingTime = 30 * time.Second
)

var (
	errTooMuch = fmt.Errorf("gives more than %d rows or %d MiB", maxRows, maxRecordBytes>>20)
	errTooSlow = fmt.Errorf("its mapping ran for more than %s", maxMappingTime)
)

// Input is one row of a record, or the record's deletion.
type Input struct {
	ID        string
	UpdatedAt time.Time
	Deleted   bool
	// Value is the row; null for a delete.
	Value jq.Value
	// Number counts the record's rows from 1.
	Number int

	// variables are $id, $updatedAt and $node.
	variables [3][]byte
	// gaveValue, unless nil, notes for each expression whether it gave other than null for any row.
	gaveValue map[*jq.Expr]bool
}

// Eval returns the one result of an expression on the row, as JSON.
func (in *Input) Eval(ctx context.Context, e *jq.Expr) ([]byte, error) {
	result, err := e.OneOf(ctx, &in.Value, in.variables[:]...)
	if in.gaveValue != nil && err == nil && !in.Deleted {
		in.gaveValue[e] = in.gaveValue[e] || jq.KindOf(result) != jq.Null
	}
	return result, err
}

// Text is Eval for a result that must be text, a number, a boolean or null.
func (in *Input) Text(ctx context.Context, e *jq.Expr) (string, error) {
	result, err := in.Eval(ctx, e)
	if err != nil {
		return "", err
	}
	return jq.Text(result)
}

// Envelope returns the row as a line of export has it, or the delete.
func (in *Input) Envelope() []byte {
	id, updatedAt, data := in.variables[0], in.variables[1], in.Value.JSON()
	out := make([]byte, 0, len(id)+len(updatedAt)+len(data)+len(`{"id":,"updatedAt":,"deleted":true}`))
	out = append(append(out, `{"id":`...), id...)
	out = append(append(out, `,"updatedAt":`...), updatedAt...)
	if in.Deleted {
		return append(out, `,"deleted":true}`...)
	}
	return append(append(append(out, `,"data":`...), data...), '}')
}

// encode maps entries to messages, and stops early at the size of a batch.
func (s *Sink) encode(ctx context.Context, entries []store.Entry) ([]Message, error) {
	mapping, interrupt := context.WithCancel(ctx)
	defer interrupt()
	watchdog := time.AfterFunc(maxMappingTime, interrupt)
	defer watchdog.Stop()

	messages, total := make([]Message, 0, len(entries)), 0
	in := &Input{variables: [3][]byte{2: jq.Quote(s.Node)}}
	if !s.nullsChecked.Load() {
		in.gaveValue = map[*jq.Expr]bool{}
	}
	for i := range entries {
		watchdog.Reset(maxMappingTime)
		message, size := s.encodeOne(mapping, &entries[i], in)
		if errors.Is(message.encodeErr, context.Canceled) {
			message.encodeErr = errTooSlow
		}
		total += size
		if total > s.BatchBytes && i > 0 {
			break
		}
		messages = append(messages, message)
		if mapping.Err() != nil {
			break
		}
	}
	s.warnOfNulls(in.gaveValue, len(messages))
	return messages, context.Cause(ctx)
}

// warnOfNulls warns of the expressions that found nothing in the first batch. To jq a
// misspelt field is null and no error, as is one that only some records have.
func (s *Sink) warnOfNulls(gaveValue map[*jq.Expr]bool, records int) {
	if len(gaveValue) == 0 || s.nullsChecked.Swap(true) {
		return
	}
	for e, gave := range gaveValue {
		if !gave {
			s.log.Warn(
				"an expression gives only null in the first batch; if it is misspelt, correct it and replay",
				"expression", e.String(), "records", records,
			)
		}
	}
}

func (s *Sink) encodeOne(ctx context.Context, entry *store.Entry, in *Input) (message Message, size int) {
	shown := entry.Versions.Shown()
	in.ID, in.UpdatedAt, in.Deleted, in.Number = entry.ID, shown.UpdatedAt.UTC(), shown.Deleted(), 0
	in.variables[0] = jq.AppendQuote(in.variables[0][:0], in.ID)
	in.variables[1] = append(in.UpdatedAt.AppendFormat(append(in.variables[1][:0], '"'), time.RFC3339Nano), '"')
	message = Message{ID: entry.ID, Seq: entry.Seq, deleted: in.Deleted}

	var rowErr error
	add := func(value jq.Value) error {
		in.Value = value
		in.Number++
		var row Row
		row, rowErr = s.destination.Encode(ctx, in)
		if row != nil {
			message.Rows = append(message.Rows, row)
		}
		for _, field := range row {
			size += len(field) + 1
		}
		if in.Number > maxRows || size > maxRecordBytes {
			rowErr = errTooMuch
		}
		return rowErr
	}
	switch {
	case in.Deleted:
		message.encodeErr = add(jq.Raw([]byte("null")))
	case s.Rows == nil:
		message.encodeErr = add(jq.Raw(shown.Data))
	default:
		message.encodeErr = s.Rows.Run(ctx, jq.Raw(shown.Data), add, in.variables[:]...)
		if message.encodeErr != nil && rowErr == nil {
			message.encodeErr = fmt.Errorf("rows: %w", message.encodeErr)
		}
	}
	if message.encodeErr != nil {
		message.Rows, size = nil, 0
	}
	return message, size
}
