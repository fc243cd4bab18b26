package decode

import (
	"bytes"
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/syncline/syncline/internal/reading"
)

// sizes says when a document is large, and how it is then divided.
type sizes struct {
	// large and piece are in bytes of JSON. A piece is some lines of CSV or NDJSON.
	large, piece int
	// partRows and partBytes are what a part should hold, whichever comes first.
	partRows, partBytes int
}

var usualSizes = sizes{large: 4 << 20, piece: 128 << 10, partRows: 4096, partBytes: 512 << 10}

// An outline is what is kept of a large response's readings, which would take
// many times its size. They are made again from the document for each use.
type outline struct {
	// times holds those of the readings, in Unix milliseconds and in the order of the rows.
	times  []int64
	oldest time.Time
	// scattered holds the ids that occur in more than one stretch, in order.
	scattered []uint64
}

var idSeed = maphash.MakeSeed()

// IDOf returns a hash of a reading's id, which is valid only within this process.
func IDOf(r *reading.Reading) uint64 {
	type id struct {
		device, key string
		time        int64
	}
	return maphash.Comparable(idSeed, id{r.Device, r.Key, r.Time.UnixNano()})
}

// makeOutline also finds any fault of the response before a part is given out.
func (c *Contents) makeOutline(ctx context.Context) error {
	o := c.outline
	o.times, o.oldest, c.rows = o.times[:0], time.Time{}, 0
	ids := make([]uint64, 0, cap(o.times))
	err := c.stretches(ctx, func(stretch Batch) error {
		c.rows += stretch.Len()
		first := len(ids)
		for i := range stretch.Readings {
			r := &stretch.Readings[i]
			o.times, ids = append(o.times, r.Time.UnixMilli()), append(ids, IDOf(r))
			if o.oldest.IsZero() || r.Time.Before(o.oldest) {
				o.oldest = r.Time
			}
		}
		slices.Sort(ids[first:])
		ids = ids[:first+len(slices.Compact(ids[first:]))]
		return nil
	})
	slices.Sort(ids)
	again := ids[:0]
	for i := 1; i < len(ids); i++ {
		if ids[i] == ids[i-1] {
			again = append(again, ids[i])
		}
	}
	o.scattered = slices.Clone(slices.Compact(again))
	return err
}

// stretches yields all rows in their order. It prefers to cut where the time
// changes, so that few ids are scattered.
func (c *Contents) stretches(ctx context.Context, yield func(Batch) error) error {
	var stretch Batch
	size := 0
	fills := func(parts int) bool {
		return stretch.Len() >= parts*c.decoder.sizes.partRows || size >= parts*c.decoder.sizes.partBytes
	}
	err := c.scan(ctx, func(row *mapped) error {
		last := len(stretch.Readings) - 1
		if fills(2) || fills(1) && (last < 0 || !stretch.Readings[last].Time.Equal(row.Time)) {
			if err := yield(stretch); err != nil {
				return err
			}
			stretch, size = Batch{Readings: make([]reading.Reading, 0, last+1)}, 0
		}
		stretch.add(row)
		size += row.size
		return nil
	})
	if err != nil {
		return err
	}
	return yield(stretch)
}

func (o *outline) isScattered(r *reading.Reading) bool {
	if len(o.scattered) == 0 {
		return false
	}
	_, found := slices.BinarySearch(o.scattered, IDOf(r))
	return found
}

// parts yields each stretch without its scattered rows. Those are gathered in
// further rounds, as many as keep each within a third of the document's size.
func (c *Contents) parts(ctx context.Context, yield func(Batch) error) error {
	rows, size := 0, 0
	err := c.stretches(ctx, func(stretch Batch) error {
		stretch.Readings = slices.DeleteFunc(stretch.Readings, func(r reading.Reading) bool {
			scattered := c.outline.isScattered(&r)
			if scattered {
				rows, size = rows+1, size+int(unsafe.Sizeof(r))+len(r.Device)+len(r.Key)+len(r.Values)
			}
			return scattered
		})
		return yield(stretch)
	})
	if err != nil || rows == 0 {
		return err
	}
	rounds := 1 + size/max(c.doc.size()/3, c.decoder.sizes.large, 1)
	gathered := make([]reading.Reading, 0, rows/rounds+rows/rounds/16)
	for round := range uint64(rounds) {
		clear(gathered)
		gathered = gathered[:0]
		err := c.stretches(ctx, func(stretch Batch) error {
			for _, r := range stretch.Readings {
				if IDOf(&r)%uint64(rounds) == round && c.outline.isScattered(&r) {
					r.Values = bytes.Clone(r.Values) // They would keep a piece of CSV in memory.
					gathered = append(gathered, r)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		if err := c.divide(gathered, yield); err != nil {
			return err
		}
	}
	return nil
}

// divide yields copies of readings in parts that share no id.
func (c *Contents) divide(readings []reading.Reading, yield func(Batch) error) error {
	byID := func(a, b reading.Reading) int {
		return cmp.Or(strings.Compare(a.Device, b.Device), a.Time.Compare(b.Time), strings.Compare(a.Key, b.Key))
	}
	slices.SortFunc(readings, byID)
	for len(readings) > 0 {
		end := min(c.decoder.sizes.partRows, len(readings))
		for end < len(readings) && byID(readings[end-1], readings[end]) == 0 {
			end++
		}
		if err := yield(Batch{Readings: slices.Clone(readings[:end])}); err != nil {
			return err
		}
		readings = readings[end:]
	}
	return nil
}
