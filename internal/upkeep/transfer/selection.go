package transfer

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/store"
)

// stepsBeforeSeek is how many unwanted entries in a row are read before seeking
// past them, since a seek is a round trip to a shared store.
const stepsBeforeSeek = 8

// Selection picks records. The zero value picks every live one.
type Selection struct {
	Prefix string
	// Devices picks readings by device, under whatever prefix they are stored.
	Devices []string
	// From and To pick readings by their time: from From on, and before To.
	From, To time.Time
	// Deleted picks tombstones too.
	Deleted bool
}

// entries yields the selected entries. It seeks past the other devices and
// times, so a day of one device costs little in a collection of any size.
func (s Selection) entries(ctx context.Context, snap *store.Snapshot) entrySeq {
	return func(yield func(store.Entry, error) bool) {
		for ids, seeking := (store.Range{Prefix: s.Prefix}), true; seeking; {
			seeking = false
			var next string
			var steps int
			for entry, err := range snap.Scan(ids) {
				if err == nil {
					err = ctx.Err()
				}
				if err != nil {
					yield(entry, err)
					return
				}
				if entry.ID < next {
					steps++
					if steps == stepsBeforeSeek {
						ids.From, seeking = next, true
						break
					}
				} else if s.Deleted || entry.Live() {
					var picked bool
					steps = 0
					picked, next = s.pick(entry)
					if picked && !yield(entry, nil) {
						return
					}
				}
			}
		}
	}
}

// pick reports whether an entry is picked and, if it can tell, the least id
// that is worth a look after it.
func (s Selection) pick(e store.Entry) (picked bool, next string) {
	if len(s.Devices) == 0 && s.From.IsZero() && s.To.IsZero() {
		return true, ""
	}
	series, at, isReading := reading.SplitID(e.ID)
	if !isReading {
		at, err := timetext.Parse(textOf(e, "time"))
		timeless := s.From.IsZero() && s.To.IsZero()
		return s.wantsDevice(e) && (timeless || err == nil && !at.Before(s.From) && s.beforeEnd(at)), ""
	}
	// The seek stops at the year's end, so that it skips no other ids that happen to
	// start as this series does.
	endOfYear := func() string { return e.ID[:len(series)+len("2026")] + "." }
	switch {
	case !s.wantsDevice(e):
		if !e.Live() {
			return false, "" // only data tells a device from a prefix without a slash
		}
		return false, endOfYear()
	case !s.beforeEnd(at):
		return false, endOfYear()
	case at.Before(s.From):
		return false, min(series+s.From.UTC().Format(reading.TimeLayout), endOfYear())
	default:
		return true, ""
	}
}

func (s Selection) beforeEnd(at time.Time) bool { return s.To.IsZero() || at.Before(s.To) }

func (s Selection) wantsDevice(e store.Entry) bool {
	if len(s.Devices) == 0 {
		return true
	}
	if device, _, ok := reading.ParseID(e.ID); ok && slices.Contains(s.Devices, device) {
		return true
	}
	return slices.Contains(s.Devices, strings.TrimSpace(textOf(e, "device")))
}

func textOf(e store.Entry, member string) string {
	text, _ := jq.Text(jq.Member(e.Data(), member)) // an array or an object names nothing
	return text
}
