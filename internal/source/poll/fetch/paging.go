package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/format/template"
	"github.com/syncline/syncline/internal/source/decode"
)

// A pager finds the page that follows a reply.
type pager struct {
	next, cursor, more *jq.Expr // each optional
	// counted is set for paging by page number or offset, and numbered for the first.
	counted, numbered bool
	firstPage, limit  int
}

func newPager(cfg *config.Source, compiled *config.CompiledRequest, decoder *decode.Decoder) pager {
	return pager{
		next: decoder.Bound(compiled.Next), cursor: decoder.Bound(compiled.Cursor), more: decoder.Bound(compiled.More),
		counted:   compiled.Uses(template.Page) || compiled.Uses(template.Offset),
		numbered:  compiled.Uses(template.Page),
		firstPage: cfg.Paging.FirstPage, limit: cfg.Limit,
	}
}

func (p *pager) start(traits Traits) position {
	if traits.ZeroIsFirst {
		return position{}
	}
	return position{page: p.firstPage}
}

// pages reports whether the rows that a reply lacks are to be had by paging.
func (p *pager) pages(got *reply) bool {
	return p.next != nil || p.cursor != nil || p.counted || got.Response != nil && got.NextLink() != ""
}

// after returns the position that follows the reply to at, if there is one.
// A reply may be full although it is shorter than the limit, if no page was ever longer.
func (p *pager) after(
	ctx context.Context, at position, got *reply, mayBeFull bool,
) (next position, more bool, err error) {
	if got.Response == nil {
		return next, false, nil // Its status meant no data.
	}
	rows := got.rows
	next = position{page: at.page + 1, offset: at.offset + rows}
	if p.limit > 0 {
		// Should rows have been counted too high, pages overlap rather than skip any.
		next.offset = at.offset + min(rows, p.limit)
	}
	if p.more != nil {
		doc, err := got.doc.For(p.more)
		if err == nil {
			more, err = p.more.Test(ctx, doc, got.HeaderJSON())
		}
		if err != nil {
			return next, false, fmt.Errorf("paging.more: %w", err)
		} else if !more {
			return next, false, nil
		}
	}
	switch {
	case p.cursor != nil:
		if next.cursor, next.quoted, err = marker(
			ctx, "paging.cursor", p.cursor, got,
		); err == nil && more &&
			next.cursor == "" {
			err = errors.New("paging.more says that pages follow, but paging.cursor gives nothing")
		}
		// Some platforms hand back the same cursor to say that nothing follows yet.
		return next, next.cursor != "" && (next.cursor != at.cursor || more), err
	case p.next == nil && p.counted:
		return next, rows > 0 && (more || mayBeFull || rows >= p.limit), nil
	}
	link := got.NextLink()
	if p.next != nil {
		link, _, err = marker(ctx, "paging.next", p.next, got)
	}
	if err == nil && more && link == "" {
		err = errors.New("paging.more says that pages follow, but there is no link to the next: check paging.next")
	}
	if link == "" || err != nil {
		return next, false, err
	}
	if next.link, err = got.URL.Parse(link); err != nil {
		return next, false, errors.New("the link to the next page is not a URL")
	}
	return next, rows > 0 || !sameLink(at.link, next.link), nil
}

// marker reads a cursor or a link, which is empty on the last page.
func marker(ctx context.Context, key string, e *jq.Expr, got *reply) (text string, quoted bool, err error) {
	value, err := got.doc.For(e)
	if err == nil {
		value, err = e.One(ctx, value, got.HeaderJSON())
	}
	if errors.Is(err, jq.ErrTooLarge) {
		return "", false, fmt.Errorf("%s: %w", key, err)
	}
	if err == nil && string(value) != "false" {
		text, err = jq.Text(value)
	}
	if err != nil {
		return "", false, fmt.Errorf("%s: cannot be read from the response as one text", key)
	}
	return text, jq.KindOf(value) == jq.String, nil
}

func sameLink(a, b *url.URL) bool { return a != nil && a.String() == b.String() }

// judgeRepeat accepts a platform that answers a page number past the end with
// its last page again. Any other repeat means that rows are out of reach.
func (p *pager) judgeRepeat(earlier, number, rows int) error {
	if p.counted && p.more == nil && earlier == number-1 && (earlier > 1 || p.limit == 0 || rows < p.limit) {
		return nil
	}
	return fmt.Errorf("page %d repeats page %d: the platform is not paging as configured", number, earlier)
}
