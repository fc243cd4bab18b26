package ingest

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

const (
	secondsADay = 24 * 60 * 60
	printBytes  = 8
	// leastPrints is how many of a device's readings stay known however far apart
	// they are, since an overlap counts in periods.
	leastPrints = 100
)

// A memory is what a source knows of one device's pruned readings. A horizon by
// time alone would shut out a late upload, a correction, and a backfill that
// runs behind live readings. So for as long as the source looks back, each day
// has a cursor with a fingerprint of each reading.
type memory struct {
	// Days counts the fingerprints, by days since 1970.
	Days map[int64]int `json:"days"`
	// Faded, if set, is the first and the last day whose fingerprints are gone.
	Faded []int64 `json:"faded,omitempty"`
}

func dayOf(t time.Time) int64 { return t.Truncate(secondsADay*time.Second).Unix() / secondsADay }

func (t Target) memoryCursor(series string) string { return t.Cursor("pruned/" + series) }

func (t Target) printsCursor(series string, day int64) string {
	return fmt.Sprintf("%s%d", t.memoryCursor(series), day)
}

func (t Target) loadMemory(tx *store.Tx, series string) (memory, error) {
	m, err := job.Load[memory](tx, t.memoryCursor(series))
	if m.Days == nil {
		m.Days = map[int64]int{}
	}
	return m, err
}

// fingerprint stands for the row that a record came from, even if it was edited since.
func fingerprint(instantID string, versions record.Set) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(instantID)) // documented never to fail
	return hash.Sum64() ^ versions.Basis()
}

var rowNumber = regexp.MustCompile(`/~\d+$`)

// NotePruned has the sources of a collection remember their readings among entries
// that tx is pruning, so that fetching them again does not bring them back.
func NotePruned(cfg *config.Config, collection string, tx *store.Tx, entries []store.Entry) error {
	for _, name := range cfg.Sources.Names() {
		if t := NewTarget(cfg, name, nil); t.Collection == collection {
			if err := t.notePruned(tx, entries); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t Target) notePruned(tx *store.Tx, entries []store.Entry) error {
	prints := map[string]map[int64][]byte{}
	for _, e := range entries {
		series, at, isReading := reading.SplitID(e.ID)
		if !isReading || !strings.HasPrefix(series, t.Prefix) {
			continue
		}
		if prints[series] == nil {
			prints[series] = map[int64][]byte{}
		}
		days, day := prints[series], dayOf(at)
		days[day] = binary.BigEndian.AppendUint64(days[day], fingerprint(InstantID(e.ID), e.Versions))
	}
	for series, days := range prints {
		m, err := t.loadMemory(tx, series)
		if err != nil {
			return err
		}
		for day, added := range days {
			stored, err := tx.Cursor(t.printsCursor(series, day))
			if err != nil {
				return err
			}
			tx.SetCursor(t.printsCursor(series, day), slices.Concat(stored, added))
			m.Days[day] += len(added) / printBytes
		}
		for _, day := range m.fade(dayOf(tx.Now()), int(t.settings.Reach().Seconds()/secondsADay)+2) {
			tx.SetCursor(t.printsCursor(series, day), nil)
		}
		if err := job.Save(tx, t.memoryCursor(series), m); err != nil {
			return err
		}
	}
	return nil
}

// fade drops all but the newest days, and returns them. Days in the future, by
// the device's clock or the node's, push no others out.
func (m *memory) fade(today int64, keepDays int) (faded []int64) {
	prints := 0
	for _, day := range slices.Backward(slices.Sorted(maps.Keys(m.Days))) {
		switch {
		case day > today:
		case keepDays > 0 || prints < leastPrints:
			keepDays, prints = keepDays-1, prints+m.Days[day]
		default:
			faded = append(faded, day)
			delete(m.Days, day)
		}
	}
	if all := slices.Concat(m.Faded, faded); len(all) > 0 {
		m.Faded = []int64{slices.Min(all), slices.Max(all)}
	}
	return faded
}

// withoutPruned leaves out the instants whose rows have all been pruned. One with
// any other row is stored whole, so that its rows keep their numbers.
func (w *Writer) withoutPruned(tx *store.Tx, rows []row) (kept []row, err error) {
	if tx.Pruned().Records == 0 {
		return rows, nil
	}
	r := recall{Writer: w, tx: tx}
	for _, instant := range byInstant(rows) {
		if slices.ContainsFunc(instant, func(one row) bool { return !r.wasPruned(one) }) {
			kept = append(kept, instant...)
		}
	}
	return kept, r.err
}

// A recall consults the memory of rows that come in order of id.
type recall struct {
	*Writer
	tx     *store.Tx
	err    error
	series string
	memory memory
	day    int64
	prints map[uint64]bool // of series on day; nil until read
}

func (r *recall) wasPruned(one row) bool {
	if r.series == "" || !strings.HasPrefix(one.id, r.series) {
		var err error
		r.series, _, _ = reading.SplitID(one.id)
		r.memory, err = r.loadMemory(r.tx, r.series)
		r.prints, r.err = nil, cmp.Or(r.err, err)
	}
	day, faded := dayOf(one.time), r.memory.Faded
	if r.memory.Days[day] > 0 && r.printsOf(day)[fingerprint(one.id, record.Set{{Data: one.data}})] {
		return true
	}
	// A row of a day without fingerprints is new only if the query asked for its time, as a backfill does.
	return len(faded) == 2 && day >= faded[0] && day <= faded[1] && (r.from.IsZero() || one.time.Before(r.from))
}

func (r *recall) printsOf(day int64) map[uint64]bool {
	if r.prints == nil || r.day != day {
		stored, err := r.tx.Cursor(r.printsCursor(r.series, day))
		r.day, r.prints, r.err = day, make(map[uint64]bool, len(stored)/printBytes), cmp.Or(r.err, err)
		for ; len(stored) >= printBytes; stored = stored[printBytes:] {
			r.prints[binary.BigEndian.Uint64(stored)] = true
		}
	}
	return r.prints
}
