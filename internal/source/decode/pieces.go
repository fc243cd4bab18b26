package decode

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/maphash"

	"github.com/dustin/go-humanize"

	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/outbound"
)

// A Document is a response as JSON. Long CSV and NDJSON stay text, and become
// JSON a piece at a time.
type Document struct {
	format string
	// json is the whole, or the first piece where there are lines.
	json []byte
	// lines converts text. It is nil if json is the whole.
	lines converter
	text  []byte
	// parseLimit is the most JSON that jq may parse at once.
	parseLimit int
}

// A converter yields the rows of text as arrays of about size bytes each.
type converter func(text []byte, size int, yield func(array []byte, last bool) error) error

var errEnough = errors.New("no more is needed")

// convert returns the first array of about size bytes, and whether it has all rows.
func (lines converter) convert(text []byte, size int) (first []byte, whole bool, err error) {
	err = lines(text, size, func(array []byte, last bool) error {
		first, whole = array, last
		return errEnough
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return first, whole, err
}

// fromLines fills doc, and leaves the text of a large one to be converted in pieces.
func (d *Decoder) fromLines(doc *Document, text []byte, lines converter) (err error) {
	var whole bool
	doc.json, whole, err = lines.convert(text, d.sizes.large)
	if err != nil || whole {
		return err
	}
	doc.lines, doc.text, doc.parseLimit = lines, text, d.parseLimit()
	doc.json, _, err = lines.convert(text, d.sizes.piece)
	return err
}

// Start returns the document, or its first rows if it is in pieces.
func (doc *Document) Start() []byte { return doc.json }

// Hash adds the whole document to h.
func (doc *Document) Hash(h *maphash.Hash) {
	_, _ = h.Write(doc.json) // A hash never fails.
	_, _ = h.Write(doc.text)
}

// size returns how much memory the document takes.
func (doc *Document) size() int { return len(doc.json) + len(doc.text) }

// likelyRows counts the lines of a document in pieces, and is zero for any other.
func (doc *Document) likelyRows() int { return min(bytes.Count(doc.text, []byte("\n")), MaxRows) }

// For returns JSON on which e gives what it would on the whole document.
func (doc *Document) For(e *jq.Expr) ([]byte, error) {
	if doc.lines == nil || e.IgnoresElements() {
		return doc.json, nil
	}
	json, whole, err := doc.lines.convert(doc.text, doc.parseLimit)
	if err == nil && !whole {
		return nil, jq.ErrTooLarge
	}
	return json, err
}

// pieces yields JSON on which e gives, in all, what it would on the whole document.
func (d *Decoder) pieces(ctx context.Context, doc *Document, e *jq.Expr, yield func(json []byte) error) error {
	if doc.lines != nil && e.TakesElements() {
		return doc.lines(doc.text, d.sizes.piece, func(array []byte, _ bool) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return yield(array)
		})
	}
	json, err := doc.For(e)
	if err != nil {
		return err
	}
	return yield(json)
}

// parseLimit is a quarter of max_response, since jq's form of JSON is many
// times larger. A max_response under the default does not lower it.
func (d *Decoder) parseLimit() int {
	return int(max(d.limit, outbound.DefaultMaxResponse) / 4)
}

// Bound returns e, which may be nil, with the limit on what jq may parse at once.
func (d *Decoder) Bound(e *jq.Expr) *jq.Expr { return e.WithLimit(d.parseLimit()) }

// Explain adds the limit and the ways out to an error that wraps jq.ErrTooLarge.
// It returns any other as it is.
func (d *Decoder) Explain(err error) error {
	if !errors.Is(err, jq.ErrTooLarge) {
		return err
	}
	limit := uint64(d.parseLimit())
	return fmt.Errorf("%w: the limit is %s of JSON. Start the expression with a plain path to something small, "+
		"as in .data[] | select(.ok) or .meta.next; or ask for less with window or paging; "+
		"or raise max_response above %s, of which the limit is a quarter",
		err, humanize.IBytes(limit), humanize.IBytes(4*limit))
}
