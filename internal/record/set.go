package record

import (
	"slices"
)

// maxVector bounds a vector, which gains a counter each time a record is
// rewritten after a reboot. A peer that still holds a version older than all
// of them sees a false conflict, and loses nothing.
const maxVector = 64

// Set is the state of a record: its concurrent versions, the shown one first.
// It is empty for a record that was never written. Sets are never modified in
// place, so they may be shared.
type Set []Version

// Shown returns the version that readers see. For an empty set that is the
// zero Version, which reads as deleted.
func (s Set) Shown() Version {
	if len(s) == 0 {
		return Version{}
	}
	return s[0]
}

// Conflict reports whether the versions differ in their data.
func (s Set) Conflict() bool { return len(s.Losers()) > 0 }

// Losers returns the versions whose data is not the one shown.
func (s Set) Losers() []Version {
	var losers []Version
	for i := 1; i < len(s); i++ {
		if !s[i].Data.Equal(s[0].Data) {
			losers = append(losers, s[i])
		}
	}
	return losers
}

// Equal reports whether two merged sets hold the same versions.
func (s Set) Equal(other Set) bool { return slices.EqualFunc(s, other, Version.Equal) }

// Reflects reports whether some version holds data, or is an edit of it.
func (s Set) Reflects(data Data) bool {
	return slices.ContainsFunc(s, func(v Version) bool {
		return v.Data.Equal(data) || v.Basis != 0 && v.Basis == data.digest()
	})
}

// Basis returns the Basis of an edit that supersedes the set.
func (s Set) Basis() uint64 {
	shown := s.Shown()
	if shown.Basis != 0 || shown.Deleted() {
		return shown.Basis
	}
	return shown.Data.digest()
}

// Next returns the vector of a write that supersedes every version in the set.
func (s Set) Next(write Counter) Vector {
	next := Vector{write}
	// Going by depth puts the versions' own counters first, out of pruning's reach.
	for depth, more := 0, len(s) > 0; more; depth++ {
		more = false
		for _, version := range s {
			if depth >= len(version.Vector) {
				continue
			}
			more = true
			seen := version.Vector[depth]
			at := slices.IndexFunc(next, func(c Counter) bool { return c.Writer == seen.Writer })
			if at > 0 {
				next[at].Count = max(next[at].Count, seen.Count)
			} else if at < 0 && (depth == 0 || len(next) < maxVector) {
				next = append(next, seen)
			}
		}
	}
	return next
}

// Merge returns the versions of a and b that no remaining version supersedes.
// The result depends only on which versions there are, not on their order.
func Merge(a, b Set) Set {
	if len(a) == 0 && len(b) == 1 {
		return b
	}
	undecided := slices.Concat(a, b)
	slices.SortFunc(undecided, newestFirst)
	undecided = slices.CompactFunc(undecided, Version.Equal)

	// Pruned vectors make superseding intransitive. Dropping a version only
	// for one that is itself kept lets all nodes still reach the same set.
	var kept Set
	for len(undecided) > 0 {
		latest := slices.DeleteFunc(slices.Clone(undecided), undecided.supersedes)
		if len(latest) == 0 {
			latest = slices.Clone(undecided) // a cycle, which no honest writer makes
		}
		kept = append(kept, latest...)
		undecided = slices.DeleteFunc(undecided, func(v Version) bool {
			return slices.ContainsFunc(latest, v.Equal) || latest.supersedes(v)
		})
	}
	kept.putShownFirst()
	return kept
}

func (s Set) supersedes(older Version) bool {
	return slices.ContainsFunc(s, func(v Version) bool { return v.Supersedes(older) })
}

// putShownFirst applies the rule for what readers see: a live version beats a
// delete; of those within their own tie of the newest, the highest priority
// wins; then the newest; then the writer's id. The rule is not transitive, so
// it must see the whole set.
func (s Set) putShownFirst() {
	if len(s) < 2 {
		return
	}
	slices.SortFunc(s, newestFirst)
	newest, winner := s[0], 0
	for i, v := range s {
		inTie := v.Deleted() == newest.Deleted() && newest.UpdatedAt.Sub(v.UpdatedAt) <= v.Tie
		if inTie && v.Priority > s[winner].Priority {
			winner = i
		}
	}
	shown := s[winner]
	copy(s[1:], s[:winner])
	s[0] = shown
}
