package decode

import (
	"context"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/format/jq"
)

// Sent is a response's rows as the platform counts them, before records has
// dropped any or made several of one. Caps and offsets go by these.
type Sent struct {
	Rows int
	// Times holds those that can be read, in the order of the rows.
	Times []time.Time
}

// Sent finds the rows behind a batch that Rows has made of doc.
func (d *Decoder) Sent(ctx context.Context, doc []byte, asked string, batch Batch) Sent {
	sent := Sent{batch.Len(), make([]time.Time, len(batch.Readings))}
	for i := range batch.Readings {
		sent.Times[i] = batch.Readings[i].Time
	}
	if d.records.IsPath() {
		return sent
	}
	bad, doc := splitUnreadable(doc)
	if all := d.count(ctx, d.unfiltered, doc, asked); all.Rows+len(bad) > sent.Rows {
		sent = Sent{all.Rows + len(bad), all.Times}
	}
	// The outer list is one of rows, not of series, if each stands for one instant at most.
	switch outer := d.count(ctx, d.outer, doc, asked); {
	case outer.Rows == 0 || len(slices.CompactFunc(slices.Clone(sent.Times), time.Time.Equal)) > outer.Rows:
	case len(outer.Times) > 0:
		sent = Sent{outer.Rows + len(bad), outer.Times}
	default:
		sent.Rows = min(sent.Rows, outer.Rows+len(bad))
	}
	return sent
}

// count takes rows, which may be nil, for the source's records.
func (d *Decoder) count(ctx context.Context, rows *jq.Expr, doc []byte, asked string) (sent Sent) {
	if rows == nil {
		return sent
	}
	m := d.newMapper(asked)
	// What was counted before a failure is still a lower bound.
	_ = rows.Run(ctx, jq.Raw(doc), func(row jq.Value) error {
		if sent.Rows++; sent.Rows > MaxRows {
			return errTooManyRows
		}
		_, _ = m.start(ctx, row) // a row without a device may still have a time
		if at, _, err := m.readTime(ctx); err == nil {
			sent.Times = append(sent.Times, at)
		}
		return nil
	}, m.askedVariables...)
	return sent
}
