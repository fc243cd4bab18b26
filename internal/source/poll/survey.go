package poll

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/source/device"
	"github.com/syncline/syncline/internal/source/poll/control"
	"github.com/syncline/syncline/internal/source/poll/schedule"
	"github.com/syncline/syncline/internal/store"
)

// A Survey is a source as its stored state shows it, so any process can make
// one. It lags a running node by a few seconds, or by minutes while no
// reading arrives and nothing fails.
type Survey struct {
	// Scheduler holds every device, and nothing that is done to it is stored.
	Scheduler *schedule.Scheduler
	Status    Status
	// Names lists the devices in the order of their list or, without one, as rows
	// have named them. The retired ones follow.
	Names []string

	at          time.Time
	silentAfter time.Duration
	// delay is the platform's, which is too dear to work out for each device.
	delay    time.Duration
	retired  control.Retired
	failures map[string]Failure
	members  map[string]device.State
	// named is set if rows say whose they are.
	named bool
}

func (s *Source) newSurvey() *Survey {
	return &Survey{
		Status: Status{Name: s.Name, Collection: s.Collection},
		at:     time.Now(), silentAfter: s.config.SilentAfter.Std(), named: s.config.Device != "",
	}
}

// view returns a survey of the runner's memory. It needs r.mu, for as long as the survey is used.
func (r *Runner) view() *Survey {
	v := r.newSurvey()
	v.Scheduler, v.delay, v.Status.Health = r.scheduler, r.scheduler.Delay(), r.currentHealth()
	v.Names, v.retired, v.failures, v.members = r.roster.names, r.roster.retired, r.failures, r.members
	return v
}

// Survey makes no request.
func (s *Source) Survey(ctx context.Context) (*Survey, error) { return s.survey(ctx, nil) }

func (s *Source) survey(ctx context.Context, each func(DeviceStatus)) (*Survey, error) {
	v := s.newSurvey()
	overrides, err := s.Control().Priorities(ctx)
	if err != nil {
		return nil, err
	}
	if v.retired, err = s.Control().Retired(ctx); err != nil {
		return nil, err
	}
	if v.members, err = s.loadMembers(ctx); err != nil {
		return nil, err
	}
	shared, err := s.Store.Cursor(ctx, s.Collection, s.Cursor(sharedPrefix))
	if err != nil {
		return nil, err
	}
	if v.Scheduler, err = s.newScheduler(ctx, false, shared); err != nil {
		return nil, err
	}
	if err := s.Store.View(ctx, s.Collection, func(snap *store.Snapshot) error { return v.load(s, snap) }); err != nil {
		return nil, err
	}
	v.Scheduler.SetOverrides(v.at, overrides)
	v.delay = v.Scheduler.Delay()
	v.addUp(each)
	return v, nil
}

func (v *Survey) load(s *Source, snap *store.Snapshot) error {
	parts, err := job.LoadAll[Health](snap, s.Cursor(healthPrefix))
	if err != nil {
		return err
	}
	for _, part := range parts {
		v.Status.merge(part)
	}
	if err := s.describeStored(snap, &v.Status); err != nil {
		return err
	}
	listing, err := snap.Cursor(s.Cursor(listingCursor))
	if err != nil {
		return err
	}
	listed, err := s.list(listing)
	if err != nil {
		v.Status.ListError = err.Error()
	}
	listed = withoutRetired(listed, v.retired)
	for _, entry := range listed {
		v.Names = append(v.Names, entry.Name)
	}
	states, err := s.storedStates(snap, v.Names)
	if err != nil {
		return err
	}
	for _, entry := range listed {
		if err := v.Scheduler.Add(v.at, entry, states[entry.Name]); err != nil {
			return err
		}
	}
	v.failures, err = job.LoadAll[Failure](snap, s.Cursor(failurePrefix))
	return err
}

// Device describes one of Names.
func (v *Survey) Device(name string) DeviceStatus {
	if retirement, retired := v.retired[name]; retired {
		return DeviceStatus{
			Device:   name,
			State:    device.Retired,
			Newest:   retirement.Newest,
			Why:      "retired",
			Priority: config.PriorityNormal,
		}
	}
	activity, d, failure := v.describe(name)
	return DeviceStatus{
		Device: name, State: activity.State(v.silentAfter), Newest: d.Newest, LastQuery: d.LastQuery, NextQuery: d.Next,
		Why: d.Reason, Period: d.Period.Seconds(), Cadence: d.Cadence.Seconds(), MaxLag: d.MaxLag.Seconds(),
		Priority: d.Priority, Gaps: d.Gaps, Backlog: d.Backlog.Seconds(), Failure: failure, Missing: d.Missing,
	}
}

// addUp completes Names, and fills in the part of Status that follows from the devices.
func (v *Survey) addUp(each func(DeviceStatus)) {
	status, failures := &v.Status, map[string]Failure{}
	if members, _ := v.regularMembers(); v.named && len(members) > 0 {
		v.Names = members
	}
	v.Names = slices.Concat(v.Names, slices.Sorted(maps.Keys(v.retired)))
	status.Devices, status.States = len(v.Names), make(map[device.State]int, len(device.States))
	for _, state := range device.States {
		status.States[state] = 0
	}
	var incomplete incomplete
	for _, name := range v.Names {
		d := v.Device(name)
		incomplete.add(name, d.Missing)
		status.States[d.State]++
		status.Newest = later(status.Newest, d.Newest)
		if d.State != device.Retired && (status.NextQuery.IsZero() || d.NextQuery.Before(status.NextQuery)) {
			status.NextQuery = d.NextQuery
		}
		if d.Failure.Error != "" {
			failures[name] = d.Failure
		}
		if each != nil {
			each(d)
		}
	}
	status.Incomplete, status.Missing = incomplete.devices, incomplete.String()
	if status.Devices > 0 && status.States[device.Retired] == status.Devices {
		status.DownSince = time.Time{} // Nothing is asked that could show the platform to be back.
	}
	status.NextQuery, status.Failing = later(status.NextQuery, status.PausedUntil), len(failures)
	if status.Failing > 0 {
		status.Error = summarise(failures, status.Devices)
	}
	done, total := v.Scheduler.Progress(v.at)
	status.History, status.Shortfall = done/max(total, 1), v.Scheduler.Shortfall()
}
