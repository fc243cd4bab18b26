package ingest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/source/decode"
	"github.com/syncline/syncline/internal/source/mapping"
	"github.com/syncline/syncline/internal/store"
)

// A Page is a response's rows in the form that they are stored in. It is made
// outside the write lock, while other pages commit.
type Page struct {
	rows     []row // in order, without repeats
	rejected []Aside
	oldest   time.Time
	closes   bool
}

// A row is a reading's data, under the id of its instant.
type row struct {
	id   string
	data record.Data
	time time.Time
	// aliases is nil unless the source has former mappings.
	aliases []mapping.Alias
}

// Prepare encodes a batch. With closes set, it and the pages since the last
// that closed hold every row of their instants.
func (t Target) Prepare(batch decode.Batch, closes bool) *Page {
	if !t.Reader.HasFormers() {
		return t.prepare(batch, nil, closes)
	}
	rows, rejected := t.Reader.Read(context.Background(), batch)
	return t.PrepareRows(rows, rejected, closes)
}

// PrepareRows is Prepare for what the Reader has read.
func (t Target) PrepareRows(rows []mapping.Row, rejected []decode.Rejected, closes bool) *Page {
	batch := decode.Batch{Readings: make([]reading.Reading, len(rows)), Rejected: rejected}
	aliases := make([][]mapping.Alias, len(rows))
	for i, r := range rows {
		batch.Readings[i], aliases[i] = r.Reading, r.Aliases
	}
	return t.prepare(batch, aliases, closes)
}

// PartOf tells a page the time of the oldest reading in its whole response, unless that is zero.
func (p *Page) PartOf(oldest time.Time) {
	if !oldest.IsZero() {
		p.oldest = oldest
	}
}

// prepare takes the aliases of each reading, or nil.
func (t Target) prepare(batch decode.Batch, aliases [][]mapping.Alias, closes bool) *Page {
	const envelope, timeWidth = 80, 32
	page := &Page{rows: make([]row, 0, len(batch.Readings)), closes: closes}
	for _, rejected := range batch.Rejected {
		page.rejected = append(page.rejected, Aside{Device: rejected.Device, Cause: rejected.Cause, Row: rejected.Row})
	}
	// All ids share one allocation, and all data another.
	var idBytes, dataBytes int
	for i := range batch.Readings {
		r := &batch.Readings[i]
		idBytes += len(t.Prefix) + len(r.Device) + timeWidth + len(r.Key)
		dataBytes += envelope + len(r.Device) + len(r.Key) + len(r.Values)
	}
	var ids strings.Builder
	ids.Grow(idBytes)
	data, id, rules := make([]byte, 0, dataBytes), []byte(t.Prefix), t.Store.Rules(t.Collection)
	for i := range batch.Readings {
		r := &batch.Readings[i]
		id = appendID(id[:len(t.Prefix)], r)
		ids.Write(id)
		start := len(data)
		data = r.AppendData(data)
		encoded := row{id: ids.String()[ids.Len()-len(id):], data: slices.Clip(data[start:]), time: r.Time}
		if aliases != nil {
			encoded.aliases = aliases[i]
		}
		if err := check(rules, encoded); err != nil {
			page.rejected = append(
				page.rejected,
				Aside{Device: r.Device, Cause: err.Error(), Reading: &Refused{r.Time, r.Key}, Row: r.Values},
			)
			continue
		}
		page.rows = append(page.rows, encoded)
		if page.oldest.IsZero() || r.Time.Before(page.oldest) {
			page.oldest = r.Time
		}
	}
	page.rows = inOrder(page.rows)
	return page
}

// maxID leaves room for the number of a row that shares its instant.
const maxID = record.MaxIDBytes - len("/~1000000")

func check(rules store.Rules, r row) error {
	if len(r.id) > maxID {
		return fmt.Errorf("the prefix, device and key make an id of %d bytes; the limit is %d", len(r.id), maxID)
	}
	return rules.Check(r.id, r.data)
}

var endsLikeNumber = regexp.MustCompile(`(^|/)~\d+~*$`)

// appendID keeps a key from being taken for the number of another row.
func appendID(dst []byte, r *reading.Reading) []byte {
	dst = r.AppendID(dst)
	if strings.Contains(r.Key, "~") && endsLikeNumber.MatchString(r.Key) {
		dst = append(dst, '~')
	}
	return dst
}

// inOrder sorts by data within an instant, so that numbering does not depend
// on the platform's order, and drops repeats.
func inOrder(rows []row) []row {
	slices.SortFunc(rows, func(a, b row) int {
		if order := cmp.Compare(a.id, b.id); order != 0 {
			return order
		}
		return bytes.Compare(a.data, b.data)
	})
	return slices.CompactFunc(rows, func(a, b row) bool { return a.id == b.id && a.data.Equal(b.data) })
}

// byInstant yields each run of rows that share an id, with its place.
func byInstant(rows []row) iter.Seq2[int, []row] {
	return func(yield func(int, []row) bool) {
		for start, end := 0, 0; start < len(rows); start = end {
			for end < len(rows) && rows[end].id == rows[start].id {
				end++
			}
			if !yield(start, rows[start:end]) {
				return
			}
		}
	}
}
