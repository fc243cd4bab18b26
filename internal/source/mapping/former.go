package mapping

import (
	"time"

	"github.com/syncline/syncline/internal/store"
)

// A Verdict says how a former mapping stands to the present one.
type Verdict string

// The verdicts.
const (
	// Untested lasts until a row has come whose reading is stored under the former mapping.
	Untested Verdict = ""
	// Same means that every row so far has had the same id under both mappings.
	Same    Verdict = "same"
	Differs Verdict = "differs"
	// Accepted is an operator's word that the old readings may stay.
	Accepted Verdict = "accepted"
)

// An Extent sums up some readings.
type Extent struct {
	Readings int64 `json:"readings"`
	// From and To are the times of the first and the last.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
}

// Add counts one more reading.
func (e *Extent) Add(t time.Time) {
	if e.Readings == 0 || t.Before(e.From) {
		e.From = t
	}
	if e.Readings == 0 || t.After(e.To) {
		e.To = t
	}
	e.Readings++
}

// Covers reports whether t lies from the first reading to the last.
func (e *Extent) Covers(t time.Time) bool {
	return e.Readings > 0 && !t.Before(e.From) && !t.After(e.To)
}

// A Former is a mapping that is no longer in force.
type Former struct {
	Mapping Mapping `json:"mapping"`
	// The mapping's readings lie in the collection's log past After, and up to Through.
	After   int64     `json:"after"`
	Through int64     `json:"through"`
	Ended   time.Time `json:"ended"`
	Verdict Verdict   `json:"verdict,omitempty"`
	// Stored sums up the mapping's readings, and is nil until they are counted. Left is those that no repair has removed.
	Stored *Extent `json:"stored,omitempty"`
	Left   Extent  `json:"left"`
	// Overwritten is the time of the earliest of its readings whose id a new one has taken.
	Overwritten time.Time `json:"overwritten,omitzero"`
}

// Wrote reports whether an entry has not changed since the mapping was in force.
func (f *Former) Wrote(e store.Entry) bool { return e.Seq > f.After && e.Seq <= f.Through }

// Owns reports whether the entry, whose id has the time t, stands for a reading
// that the mapping stored. One that a user has edited or deleted still does.
func (f *Former) Owns(e store.Entry, t time.Time) bool {
	if e.Versions.Shown().Basis != 0 {
		return e.Seq > f.After && f.Covers(t)
	}
	return e.Live() && f.Wrote(e)
}

// Covers reports whether the mapping may have stored a reading with the time t.
func (f *Former) Covers(t time.Time) bool { return f.Stored == nil || f.Stored.Covers(t) }

// Equals reports whether present is bound to give the mapping's readings the ids that they have.
func (f *Former) Equals(present Mapping) bool {
	rezoned := f.Mapping
	rezoned.Timezone = present.Timezone
	return rezoned == present && f.zoneAgrees(present)
}

func (f *Former) zoneAgrees(present Mapping) bool {
	if f.Stored == nil || f.Stored.Readings == 0 {
		return f.Mapping.Timezone == present.Timezone
	}
	return zonesAgree(f.Mapping, present, f.Stored.From, f.Stored.To)
}

// ShowsSame reports whether a row at t, to which both mappings give one id, speaks
// for the other rows. It does not where two zones agree in that season alone.
func (f *Former) ShowsSame(present Mapping, t time.Time) bool {
	return f.zoneAgrees(present) || !zonesAgree(f.Mapping, present, t, t)
}

// Mixes reports whether the mapping has readings whose ids present may not give.
func (f *Former) Mixes(present Mapping) bool {
	return f.Left.Readings > 0 && f.Verdict != Same && !f.Equals(present)
}
