package poll

import (
	"errors"
	"fmt"
	"time"

	"github.com/syncline/syncline/internal/source/poll/fetch"
	"github.com/syncline/syncline/internal/source/poll/schedule"
)

// missingIn tells the ranges that a finished query could not reach, by device, from a failure.
func missingIn(err error) (map[string][]schedule.Missing, error) {
	found, ok := errors.AsType[*fetch.MissingError](err)
	if !ok {
		return nil, err
	}
	missing := map[string][]schedule.Missing{}
	for _, one := range found.Ranges {
		for _, name := range one.Devices {
			missing[name] = append(missing[name],
				schedule.Missing{From: one.From, To: one.To, Cause: one.Cause, Doubt: one.Doubt})
		}
	}
	return missing, nil
}

// incomplete sums up the devices that lack readings.
type incomplete struct {
	devices int
	// first is a device that is certain to lack some, if any is.
	first   string
	missing schedule.Missing
}

func (all *incomplete) add(device string, missing schedule.Missing) {
	if missing.Cause == "" {
		return
	}
	if all.devices == 0 || all.missing.Doubt > 0 && missing.Doubt == 0 {
		all.first, all.missing = device, missing
	}
	all.devices++
}

func (all *incomplete) String() string {
	switch {
	case all.devices == 0:
		return ""
	case all.first == "":
		return all.missing.String()
	case all.devices == 1:
		return fmt.Sprintf("device %q: %s", all.first, all.missing)
	}
	return fmt.Sprintf("%d devices are incomplete, such as %q: %s", all.devices, all.first, all.missing)
}

// reportMissing returns an error if a run with Once has left readings behind, and
// logs a warning if it only may have. It needs r.mu.
func (r *Runner) reportMissing() error {
	var all incomplete
	for _, name := range r.roster.names {
		d, _ := r.scheduler.Describe(name, time.Now())
		all.add(name, d.Missing)
	}
	switch {
	case all.devices == 0:
	case all.missing.Doubt == 0:
		return errors.New(all.String())
	default:
		r.log.Warn(all.String())
	}
	return nil
}
