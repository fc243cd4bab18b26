package feed

import (
	"fmt"
	"time"

	"github.com/syncline/syncline/internal/peer/wire"
)

const (
	// tolerance is how far clocks may differ unremarked. It allows for a slow link.
	tolerance = time.Minute
	// futureKept is how long a record from the future stays in reports.
	futureKept = 7 * 24 * time.Hour
)

// Skew is the evidence of a wrong clock on a link. Clocks never decide what is
// new, so nothing is lost to one; it can only decide a conflict unfairly.
type Skew struct {
	// ClockSeconds is how far the other node's clock is ahead of this one's.
	ClockSeconds int64 `json:"clockSeconds,omitempty"`
	// Future is the last record to cross the link dated in the future.
	Future *wire.Future `json:"future,omitempty"`
}

// Offset returns the ClockSeconds of a node whose clock shows theirs, or zero
// if that is within tolerance.
func Offset(theirs int64, now time.Time) int64 {
	offset := theirs - now.Unix()
	if limit := int64(tolerance.Seconds()); offset >= -limit && offset <= limit {
		return 0
	}
	return offset
}

// At leaves out what is too old to report.
func (s Skew) At(now time.Time) Skew {
	if s.Future != nil && now.Sub(s.Future.ReceivedAt) > futureKept {
		s.Future = nil
	}
	return s
}

// Warnings puts the evidence into words.
func (s Skew) Warnings() (lines []string) {
	if s.ClockSeconds != 0 {
		side, seconds := "ahead of", s.ClockSeconds
		if seconds < 0 {
			side, seconds = "behind", -seconds
		}
		span := (time.Duration(seconds) * time.Second).String()
		if days := seconds / (24 * 60 * 60); days > 2 {
			span = fmt.Sprintf("%d days", days)
		}
		lines = append(lines, fmt.Sprintf("clock skew: the other node's clock is %s %s this one's", span, side))
	}
	if f := s.Future; f != nil {
		lines = append(
			lines,
			fmt.Sprintf("clock skew: %s %q is dated %s, in the future; check the clock of the node that wrote it",
				f.Collection, f.ID, f.UpdatedAt.Format(time.RFC3339)),
		)
	}
	return lines
}
