package decode

import (
	"context"

	"github.com/syncline/syncline/internal/format/jq"
)

// Sent is a response's rows as the platform counts them, before records has
// dropped any or made several of one. Caps and offsets go by these.
type Sent struct {
	Rows int
	// Times holds those that can be read, in Unix milliseconds and in the order of the rows.
	Times []int64
}

// Sent finds the rows behind the contents. It is called once, and the caller may change the times.
func (c *Contents) Sent(ctx context.Context) Sent {
	sent := Sent{c.rows, make([]int64, len(c.batch.Readings))}
	for i := range c.batch.Readings {
		sent.Times[i] = c.batch.Readings[i].Time.UnixMilli()
	}
	if c.outline != nil {
		sent.Times, c.outline.times = c.outline.times, nil
	}
	if c.decoder.records.IsPath() {
		return sent
	}
	if all, bad := c.count(ctx, c.decoder.unfiltered); all.Rows+bad > sent.Rows {
		sent = Sent{all.Rows + bad, all.Times}
	}
	// The outer list is one of rows, not of series, if each stands for one instant at most.
	switch outer, bad := c.count(ctx, c.decoder.outer); {
	case outer.Rows == 0 || runsIn(sent.Times) > outer.Rows:
	case len(outer.Times) > 0:
		sent = Sent{outer.Rows + bad, outer.Times}
	default:
		sent.Rows = min(sent.Rows, outer.Rows+bad)
	}
	return sent
}

// runsIn counts the stretches of equal times.
func runsIn(times []int64) (runs int) {
	for i := range times {
		if i == 0 || times[i] != times[i-1] {
			runs++
		}
	}
	return runs
}

// count counts what rows, which may be nil, gives in place of records. Malformed lines are counted apart.
func (c *Contents) count(ctx context.Context, rows *jq.Expr) (sent Sent, malformed int) {
	if rows == nil {
		return sent, 0
	}
	m, rows := c.decoder.newMapper(c.asked), c.decoder.Bound(rows)
	sent.Times = make([]int64, 0, c.rows)
	// What was counted before a failure is still a lower bound.
	_ = c.decoder.pieces(ctx, c.doc, rows, func(json []byte) error {
		bad, json := splitUnreadable(json)
		malformed += len(bad)
		return rows.Run(ctx, jq.Raw(json), func(row jq.Value) error {
			sent.Rows++
			if sent.Rows > MaxRows {
				return errTooManyRows
			}
			_, _ = m.start(ctx, row) // a row without a device may still have a time
			if at, _, err := m.readTime(ctx); err == nil {
				sent.Times = append(sent.Times, at.UnixMilli())
			}
			return nil
		}, m.askedVariables...)
	})
	return sent, malformed
}
