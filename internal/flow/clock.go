package flow

import (
	"fmt"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/timetext"
)

// checkClock keeps a flow that reads by time from running under a clock that is
// not set, by which every old record is recent and none has expired.
func (f *Flow) checkClock(now time.Time) error {
	if !now.Before(timetext.EarliestClock) {
		return nil
	}
	for _, s := range f.services {
		if slices.ContainsFunc(s.reads, (*source).needsClock) {
			return fmt.Errorf(
				"the clock is not set (it reads %s), and service %s reads by time", now.UTC().Format(time.RFC3339),
				s.node.Name,
			)
		}
	}
	return nil
}

func (s *source) needsClock() bool {
	return s.Mode == config.ReadWindow || s.from != nil || s.until != nil
}
