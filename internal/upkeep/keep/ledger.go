package keep

import (
	"slices"
	"time"

	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/store"
)

const ledgerCursor = "keep/ledger"

// steps is how many steps an age or a size is pruned in. More would wear flash.
const steps = 32

// A ledger is what pruning stores of a collection. It knows how old the log is
// by adding up the time that it has seen pass, since dates are only as good as
// the clock was when they were written.
type ledger struct {
	// Clock is the time when the marks were last aged, and Latest the highest that ever was.
	Clock  time.Time `json:"clock,omitzero"`
	Latest time.Time `json:"latest,omitzero"`
	// Marks are in the order of the log.
	Marks []mark `json:"marks,omitempty"`
	// Settled is the Seq up to which only tombstones and conflicts are left.
	Settled int64 `json:"settled,omitempty"`
}

// A mark says that the entries up to Seq are at least so old.
type mark struct {
	Seq int64         `json:"seq"`
	Age time.Duration `json:"age"`
}

// adopt dates a log that was written before it had a ledger. It counts back from
// the newest entry, and takes what was stored under an unset clock to be no older
// than what followed.
func (l *ledger) adopt(snap *store.Snapshot, now time.Time, age time.Duration) error {
	l.Clock = slices.MinFunc([]time.Time{now, snap.Stats().ChangedAt}, time.Time.Compare)
	l.Latest = l.Clock
	undated, err := snap.SeqBefore(timetext.EarliestClock)
	for step := steps; step > 0 && err == nil; step-- {
		m := mark{Age: age - age/steps*time.Duration(steps-step)}
		m.Seq, err = snap.SeqBefore(l.Clock.Add(-m.Age))
		if m.Seq > max(undated, l.marked()) {
			l.Marks = append(l.Marks, m)
		}
	}
	if snap.Stats().ChangedAt.Equal(l.Clock) && l.Clock.After(timetext.EarliestClock) {
		l.Marks = append(l.Marks, mark{Seq: snap.Head().Seq})
	}
	return err
}

func (l *ledger) marked() int64 {
	if len(l.Marks) == 0 {
		return 0
	}
	return l.Marks[len(l.Marks)-1].Seq
}

// tick ages the marks and marks the head of the log, and reports whether it did.
// It does so once a step, and not at all while nothing is growing old.
func (l *ledger) tick(now time.Time, age time.Duration, head int64) bool {
	gap := now.Sub(l.Clock)
	if gap >= 0 && gap < age/steps || l.due(age) == head {
		return false
	}
	// A long gap is a stop or a jump of the clock, which look alike. It counts for
	// little, and for nothing if the clock only returns to where it has been.
	if limit := max(age/10, time.Minute); gap > limit {
		gap = min(now.Sub(l.Latest), limit)
	}
	for i := range l.Marks {
		l.Marks[i].Age += max(gap, 0)
	}
	for len(l.Marks) > 1 && l.Marks[1].Age >= age {
		l.Marks = l.Marks[1:]
	}
	if head > l.marked() {
		l.Marks = append(l.Marks, mark{Seq: head})
	}
	l.Clock = now
	if now.After(l.Latest) {
		l.Latest = now
	}
	return true
}

// due returns the Seq up to which entries have reached an age.
func (l *ledger) due(age time.Duration) (seq int64) {
	for _, m := range l.Marks {
		if m.Age >= age {
			seq = m.Seq
		}
	}
	return seq
}
