package keep_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/storetest"
	"github.com/syncline/syncline/internal/upkeep/keep"
)

const day = 24 * time.Hour

var (
	today = time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	unset = time.Unix(20, 0)
)

// A rig is a real store under a clock that the test sets.
type rig struct {
	*testing.T
	keep.Collection
	dir    string
	now    time.Time
	claims []store.Claim
}

func newRig(t *testing.T, limit config.Keep) *rig {
	r := &rig{T: t, dir: t.TempDir(), now: today}
	r.Collection = keep.Collection{
		Store: storetest.OpenDir(
			t, r.dir, store.Options{Now: func() time.Time { return r.now }},
		),
		Name:   "readings",
		Keep:   limit,
		Claims: func(context.Context) ([]store.Claim, error) { return r.claims, nil },
	}
	return r
}

func (r *rig) write(changes ...store.Change) {
	r.Helper()
	if _, err := r.Store.Write(r.Context(), "readings", changes...); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) put(id string) { r.write(store.Change{ID: id, Data: record.Data(`{}`)}) }

func (r *rig) fill(prefix string, count int) {
	changes := make([]store.Change, count)
	for i := range changes {
		changes[i] = store.Change{ID: fmt.Sprintf("%s%06d", prefix, i), Data: fmt.Appendf(nil, `{"v":"%0300d"}`, i)}
	}
	r.write(changes...)
}

func (r *rig) prune() keep.Report {
	r.Helper()
	report, err := r.Prune(r.Context())
	if err != nil {
		r.Fatal(err)
	}
	return report
}

// run lets time pass as it does for a node that is up.
func (r *rig) run(d time.Duration) {
	for r.prune(); d > 0; d -= day / 4 {
		r.now = r.now.Add(day / 4)
		r.prune()
	}
}

func (r *rig) ids() (ids []string) {
	r.Helper()
	err := r.Store.View(r.Context(), "readings", func(snap *store.Snapshot) error {
		for entry, err := range snap.Log(0, "") {
			if err != nil {
				return err
			}
			ids = append(ids, entry.ID)
		}
		return nil
	})
	if err != nil {
		r.Fatal(err)
	}
	return ids
}

func (r *rig) has(want string) {
	r.Helper()
	if strings.Join(r.ids(), " ") != want {
		r.Fatalf("at %s the collection has %q, want %q", r.now, r.ids(), want)
	}
}

func TestRecordsGoAtTheirAgeAndTombstonesNever(t *testing.T) {
	r := newRig(t, config.Keep{Age: 10 * day})
	r.put("deleted")
	r.write(store.Change{ID: "deleted"})
	r.put("old")
	r.put("edited")
	r.run(5 * day)
	r.write(store.Change{ID: "edited", Data: record.Data(`{"v":1}`)})
	r.run(5*day - day/4)
	r.has("deleted old edited")
	r.run(day)
	r.has("deleted edited")
	r.run(6 * day)
	r.has("deleted")
}

func TestANewKeepGoesByWhenRecordsWereStored(t *testing.T) {
	r := newRig(t, config.Keep{Age: 10 * day})
	for _, id := range []string{"a", "b", "c", "d"} {
		r.now = r.now.Add(6 * day)
		r.put(id)
	}
	r.prune()
	r.has("c d")
	r.run(5 * day)
	r.has("d")
}

func TestALongerKeepSparesWhatWasHeld(t *testing.T) {
	r := newRig(t, config.Keep{Age: 2 * day})
	r.claims = []store.Claim{{By: "sink s", Needs: func(*store.Entry, bool) bool { return true }}}
	r.put("a")
	r.run(3 * day)
	r.claims, r.Keep.Age = nil, 10*day
	r.run(6 * day)
	r.has("a")
}

func TestAWrongClockNeitherHastensNorStopsPruning(t *testing.T) {
	for name, clocks := range map[string][]time.Time{
		"set after a boot at 1970":  {unset, today},
		"never set":                 {unset, unset},
		"jumps ahead":               {today, today.AddDate(70, 0, 0)},
		"jumps ahead and back":      {today, today.AddDate(70, 0, 0), today},
		"ahead when it was written": {today.AddDate(70, 0, 0), today},
		"boots at 1970 many times": {today, unset, today, unset, today, unset, today, unset, today, unset, today, unset, today,
			unset, today, unset, today, unset, today, unset, today, unset, today},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, config.Keep{Age: 10 * day})
			r.now = clocks[0]
			r.put("a")
			for _, r.now = range clocks {
				r.prune()
			}
			r.put("b")
			r.run(8 * day)
			r.has("a b")
			r.run(3 * day)
			r.has("")
		})
	}
}

func TestANewKeepDoesNotTakeAnUnsetClockForOldAge(t *testing.T) {
	r := newRig(t, config.Keep{Age: 10 * day})
	r.now = unset
	r.put("a")
	r.now = today
	r.put("b")
	r.run(9 * day)
	r.has("a b")
}

func (r *rig) diskUse() (total int64) {
	for _, suffix := range []string{"", "-wal"} {
		if info, err := os.Stat(filepath.Join(r.dir, "readings.db"+suffix)); err == nil {
			total += info.Size()
		}
	}
	return total
}

func TestASizeKeepsTheNewestAndShrinksTheFile(t *testing.T) {
	const size = 1 << 20
	r := newRig(t, config.Keep{Size: size})
	r.fill("dead/", 100)
	r.fill("r/", 12_000)
	r.claims = []store.Claim{
		{By: "sink up-to-date", Needs: func(*store.Entry, bool) bool { return false }},
		{By: "edge dead", Needs: func(e *store.Entry, _ bool) bool { return strings.HasPrefix(e.ID, "dead/") }},
	}
	before, report := r.diskUse(), r.prune()
	if after := r.diskUse(); before < 4*size || after > size*5/4 {
		t.Fatalf("the files went from %d to %d bytes", before, after)
	}
	ids := r.ids()
	if ids[99] != "dead/000099" || ids[100] != fmt.Sprintf("r/%06d", report.Dropped) || len(ids) < 2400 {
		t.Fatalf("%d dropped, and %d left, from %s", report.Dropped, len(ids), ids[100])
	}
	survey, err := r.Survey(t.Context())
	if err != nil || len(survey.ClaimedBy) != 1 || survey.ClaimedBy[0].By != "edge dead" || r.prune().Dropped > 0 {
		t.Fatalf("held by %+v: %v", survey.ClaimedBy, err)
	}
	r.claims = nil
	if dropped := r.prune().Dropped; dropped < 90 || dropped > 110 || strings.HasPrefix(r.ids()[10], "dead/") {
		t.Fatalf("%d dropped once they were received", dropped)
	}
}

func TestASurveyReadsPartOfALongListAndPruningAllOfIt(t *testing.T) {
	const listed = 5000
	r := newRig(t, config.Keep{Size: 1})
	r.fill("r/", listed+10)
	r.claims = []store.Claim{{
		By: "sink s", Needs: func(_ *store.Entry, setAside bool) bool { return setAside },
		SetAside: func(_ context.Context, most int) (map[string]bool, error) {
			ids := map[string]bool{}
			for i := range min(most, listed) {
				ids[fmt.Sprintf("r/%06d", i)] = true
			}
			return ids, nil
		},
	}}
	survey, err := r.Survey(t.Context())
	if err != nil || len(survey.ClaimedBy) != 1 || survey.ClaimedBy[0].Records >= listed || !survey.AtLeast {
		t.Fatalf("the survey says %+v: %v", survey, err)
	}
	if report := r.prune(); report.Dropped != 10 || report.ClaimedBy[0].Records != listed || report.AtLeast {
		t.Fatalf("pruning says %+v", report)
	}
}
