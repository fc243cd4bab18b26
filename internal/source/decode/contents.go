package decode

import (
	"context"
	"time"
)

// Contents are the rows of one response. Those of a small one are decoded once
// and kept. Those of a large one are decoded for each use, a part at a time.
type Contents struct {
	decoder *Decoder
	doc     *Document
	asked   string
	rows    int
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
	if doc.lines == nil && doc.size() <= d.sizes.large {
		c.batch, err = d.gather(ctx, doc, asked, from)
		c.rows = c.batch.Len()
		return c, err
	}
	c.outline = &outline{times: make([]int64, 0, doc.likelyRows())}
	repeats, err := c.survey(ctx)
	if err != nil || !repeats {
		return c, err
	}
	var hours repeatedHours
	err = d.scan(ctx, doc, asked, func(row *mapped) error {
		if row.rejected == nil {
			hours.note(&row.Reading, row.later)
		}
		return nil
	})
	if err != nil {
		return c, err
	}
	c.outline.moved = hours.place(from)
	_, err = c.survey(ctx)
	return c, err
}

// Len returns the number of rows, usable or not.
func (c *Contents) Len() int { return c.rows }

// IsLarge reports whether the rows come in several parts.
func (c *Contents) IsLarge() bool { return c.outline != nil }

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
	_, err := c.stretches(ctx, func(stretch Batch) error {
		visit(stretch)
		return nil
	})
	return err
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
