package poll

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/source/poll/control"
	"github.com/syncline/syncline/internal/source/poll/schedule"
	"github.com/syncline/syncline/internal/store"
)

// Retire stops the queries, alerts and problems of a device, and reports whether
// that is a change. Where one request serves all, the device is one that rows name.
func (s *Source) Retire(ctx context.Context, device string, dryRun bool) (changed bool, err error) {
	survey, err := s.Survey(ctx)
	if err != nil {
		return false, err
	}
	if _, retired := survey.retired[device]; retired {
		return false, nil
	}
	if err := s.checkDevice(ctx, device); err != nil || dryRun {
		return err == nil, err
	}
	return true, s.Control().Retire(ctx, device, &control.Retirement{Newest: survey.Device(device).Newest})
}

// Reinstate undoes Retire. The device goes on from where it was.
func (s *Source) Reinstate(ctx context.Context, device string, dryRun bool) (changed bool, err error) {
	all, err := s.Control().Retired(ctx)
	if err != nil {
		return false, err
	}
	if _, retired := all[device]; !retired {
		return false, s.checkDevice(ctx, device)
	} else if dryRun {
		return true, nil
	}
	return true, s.Control().Retire(ctx, device, nil)
}

// checkDevice refuses a name that is not listed and has never had a reading.
func (s *Source) checkDevice(ctx context.Context, device string) error {
	listed, err := s.isListed(ctx, device)
	if err != nil || listed {
		return err
	}
	return s.Store.View(ctx, s.Collection, func(snap *store.Snapshot) error {
		for entry, err := range snap.Scan(store.Range{Prefix: reading.Series(s.Prefix, device)}) {
			if _, own := s.Neighbours.Cut(entry.ID, s.Prefix); own || err != nil {
				return err
			}
		}
		return fmt.Errorf("%w: source %q has no device %q", control.ErrNotFound, s.Name, device)
	})
}

func (s *Source) isListed(ctx context.Context, device string) (bool, error) {
	listed, err := s.Devices(ctx)
	return slices.ContainsFunc(listed, func(d schedule.Entry) bool { return d.Name == device }), err
}

func withoutRetired(listed []schedule.Entry, retired control.Retired) []schedule.Entry {
	return slices.DeleteFunc(listed, func(d schedule.Entry) bool {
		_, gone := retired[d.Name]
		return gone
	})
}

// reloadIfRetired loads the devices again if one has been retired or reinstated.
func (r *Runner) reloadIfRetired(ctx context.Context) error {
	retired, err := r.retiredOfPart(ctx)
	r.mu.Lock()
	changed := !maps.Equal(retired, r.roster.retired)
	r.mu.Unlock()
	if err != nil || !changed {
		return err
	}
	return r.loadDevices(ctx)
}

func (r *Runner) retiredOfPart(ctx context.Context) (control.Retired, error) {
	retired, err := r.Control().Retired(ctx)
	if owns := r.opts.Part.Owns; owns != nil {
		maps.DeleteFunc(retired, func(name string, _ control.Retirement) bool { return !owns(name) })
	}
	return retired, err
}
