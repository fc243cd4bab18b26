package decode

import (
	"context"
	"time"

	"github.com/syncline/syncline/internal/reading"
)

// Contents are the rows of one response. Those of a small one are decoded once
// and kept. Those of a large one are decoded for each use, a part at a time.
type Contents struct {
	decoder *Decoder
	doc     *Document
	asked   string
	rows    int
	// repeats is set if a row's local time occurs twice. moved has those of the
	// second pass, by their number among such rows.
	repeats bool
	moved   map[int]bool
	batch   Batch    // of a small response
	outline *outline // of a large one, or else nil
}

// Read finds the readings in a document. A row that names no device belongs to
// asked. From, unless zero, is where the query started; it helps to place local
// times in an hour that repeats.
//
// A document of another shape than records expects is an error, never empty contents.
func (d *Decoder) Read(ctx context.Context, doc *Document, asked string, from time.Time) (c Contents, err error) {
	c = Contents{decoder: d, doc: doc, asked: asked}
	load := c.gather
	if doc.lines != nil || doc.size() > d.sizes.large {
		c.outline, load = &outline{times: make([]int64, 0, doc.likelyRows())}, c.makeOutline
	}
	err = c.read(ctx, from, load)
	return c, err
}

// read calls load, and again if it has had to place the times of a repeated hour.
func (c *Contents) read(ctx context.Context, from time.Time, load func(context.Context) error) error {
	if err := load(ctx); err != nil || !c.repeats {
		return err
	}
	hours := repeatedHours{all: map[series]*seriesRows{}}
	if err := c.scan(ctx, hours.note); err != nil {
		return err
	}
	c.moved = hours.place(from)
	return load(ctx)
}

// scan is the decoder's scan, with the times of a repeated hour in their place.
func (c *Contents) scan(ctx context.Context, visit func(*mapped) error) error {
	ambiguous := 0
	return c.decoder.scan(ctx, c.doc, c.asked, func(row *mapped) error {
		if row.isAmbiguous() {
			if c.moved[ambiguous] {
				row.Time = row.later
			}
			ambiguous, c.repeats = ambiguous+1, true
		}
		return visit(row)
	})
}

func (c *Contents) gather(ctx context.Context) error {
	c.batch, c.rows = Batch{}, 0
	return c.scan(ctx, func(row *mapped) error {
		if c.batch.Readings == nil && row.rejected == nil {
			likely := c.doc.size() / row.size
			c.batch.Readings = make([]reading.Reading, 0, min(likely+likely/16+1, 4096))
		}
		c.batch.add(row)
		c.rows++
		return nil
	})
}

// Len returns the number of rows, usable or not.
func (c *Contents) Len() int { return c.rows }

// Oldest returns the time of a large response's oldest reading, or else zero.
func (c *Contents) Oldest() time.Time {
	if c.outline == nil {
		return time.Time{}
	}
	return c.outline.oldest
}

// Each shows all rows in their order, some at a time. Only ctx can make it fail.
func (c *Contents) Each(ctx context.Context, visit func(Batch)) error {
	if c.outline == nil {
		visit(c.batch)
		return nil
	}
	return c.stretches(ctx, func(stretch Batch) error {
		visit(stretch)
		return nil
	})
}

// Parts hands over all rows, in one or more parts that share no id. The caller
// may change them, and must not use the contents again.
func (c *Contents) Parts(ctx context.Context, yield func(part Batch, last bool) error) error {
	if c.outline != nil {
		if err := c.parts(ctx, func(part Batch) error { return yield(part, false) }); err != nil {
			return err
		}
	}
	return yield(c.batch, true)
}
