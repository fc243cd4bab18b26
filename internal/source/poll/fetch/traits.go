package fetch

import (
	"sync"
	"time"
)

const (
	// checkLasts is for how long a number of rows that hid nothing is not checked in full again.
	checkLasts = day
	// limitsLast is for how long a limit that was found is believed. It may have
	// been lifted, or have been a passing fault.
	limitsLast = 30 * day
	// assumedRange is the length of window that a platform is taken to serve until it shows otherwise.
	assumedRange = day
	// mostEmptyParts bounds EmptyParts, unless the range is known to have a cap.
	mostEmptyParts = 48
	// firstPageChecks is how often the page before the first must bring nothing.
	firstPageChecks = 2
)

// Traits are what a platform's answers have shown of it. Losing them costs
// requests, and no reading.
type Traits struct {
	// MostRows is the size of the largest answer, over all its pages, and PageRows
	// that of the largest page. A smaller one was not cut by a cap on rows.
	MostRows int `json:"mostRows,omitempty"`
	PageRows int `json:"pageRows,omitempty"`
	// SeriesRows is the most rows of one device and key in an answer, and CheckedSeries the most
	// that proved whole, in a window as long as CheckedWindow.
	SeriesRows    int           `json:"seriesRows,omitempty"`
	CheckedSeries int           `json:"checkedSeries,omitempty"`
	CheckedWindow time.Duration `json:"checkedWindow,omitempty"`
	// Sampled is the longest window whose rows were found not to be thinned.
	Sampled time.Duration `json:"sampled,omitempty"`
	// EmptyParts counts the parts of long, empty stretches that have been looked into.
	EmptyParts int `json:"emptyParts,omitempty"`
	// Range is the longest time between the rows of one answer. A shorter window
	// was not cut by a cap on the range.
	Range time.Duration `json:"range,omitempty"`
	// Checked is the size of the largest answer that proved whole, at CheckedAt.
	Checked int `json:"checked,omitempty"`
	// CheckedRagged is set if its series were of unequal lengths.
	CheckedRagged bool      `json:"checkedRagged,omitempty"`
	CheckedAt     time.Time `json:"checkedAt,omitzero"`
	// Doubted is the size of the last answer that looked cut, where no request could find out.
	// Any other of that size is in doubt too.
	Doubted int `json:"doubted,omitempty"`
	// OneIsFirst counts the times that page 0 has brought nothing.
	OneIsFirst int `json:"oneIsFirst,omitempty"`
	// ZeroIsFirst is set once page 0 has brought rows that the others lack.
	ZeroIsFirst bool `json:"zeroIsFirst,omitempty"`
	// IncludesStart is set once a row has come from the very start of a window.
	IncludesStart bool `json:"includesStart,omitempty"`
	// InclusiveEnd is set once a window from a date to the same date has brought that day.
	InclusiveEnd bool   `json:"inclusiveEnd,omitempty"`
	Limits       Limits `json:"limits,omitzero"`
	// Unproven is set while history counts as fetched that format 1 never checked, and
	// UnprovenEmpty while an empty stretch does that was longer than Range.
	Unproven      bool `json:"unproven,omitempty"`
	UnprovenEmpty bool `json:"unprovenEmpty,omitempty"`
}

// Limits are the ways in which a platform was found to answer with less than was asked for.
type Limits struct {
	// Rows is the size of an answer that lacked rows.
	Rows int `json:"rows,omitempty"`
	// Range is the length of the shortest window that was cut.
	Range time.Duration `json:"range,omitempty"`
	// NoPaging is set if further pages do not bring the rows that the first lacks.
	NoPaging bool `json:"noPaging,omitempty"`
	// Blur is the longest run of rows from which a narrower window took none away.
	Blur    time.Duration `json:"blur,omitempty"`
	FoundAt time.Time     `json:"foundAt,omitzero"`
}

// OwesHistory reports whether a limit has come to light that may have hidden readings before.
func (t Traits) OwesHistory() bool {
	return t.Unproven && t.Cuts() || t.UnprovenEmpty && t.Limits.Range > 0
}

// Cuts reports whether the platform is known to leave rows out of an answer.
func (t Traits) Cuts() bool { return t.Limits.Rows > 0 || t.Limits.Range > 0 || t.ZeroIsFirst }

// Trusted returns the longest window in which no rows means no readings.
func (t Traits) Trusted() time.Duration {
	const first = 8 // A window that was cut, and showed nothing, is tried in so many parts.
	if t.Limits.Range > 0 {
		return max(t.Range, min(t.Limits.Range/first, time.Hour))
	}
	return max(t.Range, assumedRange)
}

// Longest returns the longest window that is worth asking for, or zero for any.
// Under a cap on the range, it closes in on that cap from below.
func (t Traits) Longest() time.Duration {
	trusted, cut := t.Trusted(), t.Limits.Range
	switch {
	case cut == 0:
		return 0
	case cut < trusted*5/4:
		return trusted
	}
	return min(2*trusted, (trusted+cut)/2)
}

// isChecked reports whether an answer of as many rows has lately proved whole.
func (t Traits) isChecked(rows int) bool {
	return rows == t.Checked && time.Since(t.CheckedAt).Abs() < checkLasts
}

// noteAnswer learns from an answer's size. One that is larger than a limit disproves it.
func (t *Traits) noteAnswer(a *answer, served time.Duration) {
	t.MostRows, t.PageRows = max(t.MostRows, a.rows), max(t.PageRows, a.pageRows)
	if a.rows > t.Limits.Rows {
		t.Limits.Rows, t.Limits.NoPaging = 0, false
	}
	t.IncludesStart = t.IncludesStart || len(a.times) > 0 && a.extent().from.Equal(a.window.from)
	t.Range, t.SeriesRows = max(t.Range, served), max(t.SeriesRows, a.longestSeries)
	if t.Range >= t.Limits.Range {
		t.Limits.Range = 0
	}
}

// noteRowCap learns from an answer that was cut at its number of rows. The platform
// may have lowered its cap, so larger answers of the past no longer prove anything.
func (t *Traits) noteRowCap(a *answer, noPaging bool) {
	rows := a.rows
	if noPaging {
		rows = a.pageRows
	}
	t.MostRows, t.PageRows, t.Checked = rows, a.pageRows, 0
	t.Limits.Rows, t.Limits.NoPaging, t.Limits.FoundAt = rows, noPaging, time.Now().UTC()
}

// noteRangeCap learns from a window that was too long.
func (t *Traits) noteRangeCap(length time.Duration) {
	if t.Range >= length {
		t.Range = length / 2
	}
	if t.Limits.Range == 0 || length < t.Limits.Range {
		t.Limits.Range, t.Limits.FoundAt = length, time.Now().UTC()
	}
}

// sharedTraits are the traits that a fetcher's queries learn together.
type sharedTraits struct {
	mu     sync.Mutex
	traits Traits
}

func (s *sharedTraits) get() Traits { return s.update(func(*Traits) {}) }

// update returns the traits as change has left them.
func (s *sharedTraits) update(change func(*Traits)) Traits {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.traits.Limits.FoundAt; !found.IsZero() && time.Since(found) > limitsLast {
		s.traits.Limits = Limits{}
	}
	change(&s.traits)
	return s.traits
}
