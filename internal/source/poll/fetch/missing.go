package fetch

import (
	"fmt"
	"slices"
	"time"
)

// Missing is a range whose readings could not be shown to be all there.
type Missing struct {
	Devices []string
	// From is zero where requests have no window.
	From, To time.Time
	// Cause says why, and what to do.
	Cause string
	// Doubt is zero if the platform is known to hold rows back. Otherwise it is the
	// size of the answer in doubt, which any larger answer shows to have been whole.
	Doubt int
	// onlyIfDoubted is set on a doubt that stands only if some answer of its size has looked cut.
	onlyIfDoubted bool
}

// A MissingError ends a query that has given every page that it could get.
type MissingError struct{ Ranges []Missing }

func (e *MissingError) Error() string {
	first := e.Ranges[0]
	if first.From.IsZero() {
		return "readings may be missing: " + first.Cause
	}
	return fmt.Sprintf("readings from %s to %s may be missing: %s",
		first.From.UTC().Format(time.RFC3339), e.Ranges[len(e.Ranges)-1].To.UTC().Format(time.RFC3339), first.Cause)
}

// miss notes a range that is out of reach.
func (r *run) miss(devices []Device, missed span, doubt int, cause string) {
	names := make([]string, len(devices))
	for i, device := range devices {
		names[i] = device.Name
	}
	r.missing = append(r.missing, Missing{Devices: names, From: missed.from, To: missed.to, Cause: cause, Doubt: doubt})
}

// shortfall returns the ranges that are out of reach, without the doubts that
// later answers have settled, or nil.
func (r *run) shortfall() error {
	traits := r.traits.get()
	ranges := slices.DeleteFunc(r.missing, func(m Missing) bool {
		return m.Doubt > 0 && m.Doubt < traits.MostRows || m.onlyIfDoubted && m.Doubt != traits.Doubted
	})
	if len(ranges) == 0 {
		return nil
	}
	slices.SortStableFunc(ranges, func(a, b Missing) int { return a.From.Compare(b.From) })
	return &MissingError{ranges}
}
