package poll

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/syncline/syncline/internal/store"
)

// Running knows the runners of a process. Its zero value is ready.
type Running struct {
	runners sync.Map
	// bySource holds those that poll a whole source.
	bySource sync.Map
}

func (all *Running) add(r *Runner) (remove func()) {
	if all == nil {
		return func() {}
	}
	all.runners.Store(r, r)
	if r.opts.Part.Owns == nil {
		all.bySource.Store(r.Name, r)
	}
	return func() {
		all.runners.Delete(r)
		all.bySource.CompareAndDelete(r.Name, r)
	}
}

// RetryNow calls that method of every runner.
func (all *Running) RetryNow() {
	for _, found := range all.runners.Range {
		if runner, ok := found.(*Runner); ok {
			runner.RetryNow()
		}
	}
}

func (all *Running) find(source string) *Runner {
	if all == nil {
		return nil
	}
	found, _ := all.bySource.Load(source)
	runner, _ := found.(*Runner)
	return runner
}

// Census returns how the source stands, and shows each device to visit, which
// may be nil and must be quick. Where this process polls the source it reads
// the runner's memory, which is fresher than a Survey and far cheaper.
func (s *Source) Census(ctx context.Context, visit func(DeviceStatus)) (Status, error) {
	if runner := s.Running.find(s.Name); runner != nil {
		if status, listed := runner.census(visit); listed {
			err := s.Store.View(ctx, s.Collection, func(snap *store.Snapshot) error {
				return s.describeStored(snap, &status)
			})
			return status, err
		}
	}
	survey, err := s.survey(ctx, visit)
	if err != nil {
		return Status{}, err
	}
	return survey.Status, nil
}

// visitDevice is Census for one device, which may not exist.
func (s *Source) visitDevice(ctx context.Context, name string, visit func(DeviceStatus)) error {
	if runner := s.Running.find(s.Name); runner != nil {
		if d, polled := runner.device(name); polled {
			visit(d)
			return nil
		}
	}
	_, err := s.Census(ctx, func(d DeviceStatus) {
		if d.Device == name {
			visit(d)
		}
	})
	return err
}

func (r *Runner) device(name string) (d DeviceStatus, polled bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if polled = r.roster.has(name); polled {
		v := r.view(time.Now())
		d = v.Device(name)
	}
	return d, polled
}

func (r *Runner) census(visit func(DeviceStatus)) (_ Status, listed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	v := r.view(time.Now())
	v.Status.Requests = r.journal.earlier + r.gate.passed.Load()
	v.addUp(visit)
	return v.Status, r.roster.devices != nil
}

// view needs r.mu, for as long as the survey is used.
func (r *Runner) view(now time.Time) Survey {
	return Survey{
		Scheduler: r.scheduler, delay: r.scheduler.Delay(), Names: r.roster.names, retired: r.roster.retired,
		failures: r.journal.failures, at: now, silentAfter: r.config.SilentAfter.Std(),
		Status: Status{Name: r.Name, Collection: r.Collection, Health: r.journal.health},
	}
}

// addUp puts the retired devices among Names, and fills in the part of Status that follows from the devices.
func (v *Survey) addUp(visit func(DeviceStatus)) {
	status, failures := &v.Status, map[string]Failure{}
	v.Names = slices.Concat(v.Names, slices.Sorted(maps.Keys(v.retired)))
	status.Devices, status.States = len(v.Names), make(map[State]int, len(States))
	for _, state := range States {
		status.States[state] = 0
	}
	var incomplete incomplete
	for _, name := range v.Names {
		d := v.Device(name)
		incomplete.add(name, d.Missing)
		status.States[d.State]++
		status.Newest = later(status.Newest, d.Newest)
		if d.State != Retired && (status.NextQuery.IsZero() || d.NextQuery.Before(status.NextQuery)) {
			status.NextQuery = d.NextQuery
		}
		if d.Failure.Error != "" {
			failures[name] = d.Failure
		}
		if visit != nil {
			visit(d)
		}
	}
	status.Incomplete, status.Missing = incomplete.devices, incomplete.String()
	if status.Devices > 0 && status.States[Retired] == status.Devices {
		status.DownSince = time.Time{} // Nothing is asked that could show the platform to be back.
	}
	status.NextQuery = later(status.NextQuery, status.PausedUntil)
	if status.Failing = len(failures); status.Failing > 0 {
		status.Error = summarise(failures, status.Devices)
	}
	done, total := v.Scheduler.Progress(v.at)
	status.History, status.Shortfall = done/max(total, 1), v.Scheduler.Shortfall()
}
