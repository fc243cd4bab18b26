package poll

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/poll/control"
	"github.com/syncline/syncline/internal/source/poll/schedule"
	"github.com/syncline/syncline/internal/store"
)

// Status is how a source stands.
type Status struct {
	Name       string `json:"name"`
	Collection string `json:"collection"`
	Health
	Devices int `json:"devices"`
	// States counts the devices in each state.
	States map[State]int `json:"states"`
	// Failing counts the devices whose last query failed, and Error names the latest cause.
	Failing int    `json:"failing"`
	Error   string `json:"error,omitempty"`
	// Incomplete counts the devices that lack readings which are out of reach, and Missing describes them.
	Incomplete int    `json:"incomplete,omitempty"`
	Missing    string `json:"missing,omitempty"`
	// Aside counts the rows set aside.
	Aside int `json:"aside"`
	// AsideOverflow is the time from which on rows have found no room aside, if any have.
	AsideOverflow time.Time `json:"asideOverflow,omitzero"`
	// Newest is when the newest reading of any device was measured.
	Newest    time.Time `json:"newest,omitzero"`
	NextQuery time.Time `json:"nextQuery,omitzero"`
	// History is the share, from 0 to 1, of the devices' past that has been fetched.
	History float64 `json:"history"`
	// OldReadings lists those that were stored under another mapping, and need an operator.
	OldReadings []OldReadings `json:"oldReadings,omitempty"`
	// Shortfall says why the budget cannot meet max_lag, if it cannot.
	Shortfall string `json:"shortfall,omitempty"`
}

// DeviceStatus is how one device stands. Lengths of time are in seconds.
type DeviceStatus struct {
	Device string `json:"device"`
	State  State  `json:"state"`
	// Newest is when its newest reading was measured.
	Newest    time.Time `json:"newest,omitzero"`
	LastQuery time.Time `json:"lastQuery,omitzero"`
	NextQuery time.Time `json:"nextQuery,omitzero"`
	// Why is the reason for the time of the next query.
	Why string `json:"why"`
	// Period is the learned time between readings, and Cadence that between uploads.
	Period   float64         `json:"period,omitempty"`
	Cadence  float64         `json:"cadence,omitempty"`
	MaxLag   float64         `json:"maxLag,omitempty"`
	Priority config.Priority `json:"priority"`
	// Gaps counts those still being looked at, and Backlog is the history yet to be fetched.
	Gaps    int     `json:"gaps"`
	Backlog float64 `json:"backlog"`
	Failure Failure `json:"failure,omitzero"`
	// Missing spans the readings that are out of reach.
	Missing schedule.Missing `json:"missing,omitzero"`
}

// A Survey is a source as its stored state shows it, so any process can make
// one. It lags a running node by a few seconds, or by minutes while no
// reading arrives and nothing fails.
type Survey struct {
	// Scheduler holds every device, and nothing that is done to it is stored.
	Scheduler *schedule.Scheduler
	Status    Status
	// Names lists the devices, in the order of their list, and then the retired ones.
	Names []string

	// delay is the platform's, which is too dear to work out for each device.
	delay       time.Duration
	retired     control.Retired
	failures    map[string]Failure
	at          time.Time
	accepted    schedule.Accepted
	silentAfter time.Duration
}

// Survey makes no request.
func (s *Source) Survey(ctx context.Context) (*Survey, error) { return s.survey(ctx, nil) }

func (s *Source) survey(ctx context.Context, visit func(DeviceStatus)) (*Survey, error) {
	overrides, err := s.Control().Priorities(ctx)
	if err != nil {
		return nil, err
	}
	v := &Survey{Status: Status{Name: s.Name, Collection: s.Collection}, at: time.Now(), silentAfter: s.config.SilentAfter.Std()}
	if v.accepted, err = s.Control().Accepted(ctx); err != nil {
		return nil, err
	}
	v.retired, err = s.Control().Retired(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.Store.View(ctx, s.Collection, func(snap *store.Snapshot) error { return v.load(s, snap) }); err != nil {
		return nil, err
	}
	v.Scheduler.SetOverrides(v.at, overrides)
	v.delay = v.Scheduler.Delay()
	v.addUp(visit)
	return v, nil
}

func (v *Survey) load(s *Source, snap *store.Snapshot) error {
	parts, err := readCursors[Health](snap, s.Cursor(healthPrefix))
	if err != nil {
		return err
	}
	for _, part := range parts {
		v.Status.merge(part)
	}
	if err := s.describeStored(snap, &v.Status); err != nil {
		return err
	}
	shared, err := snap.Cursor(s.Cursor(sharedPrefix))
	if err != nil {
		return err
	}
	if v.Scheduler, err = s.newScheduler(false, shared); err != nil {
		return err
	}
	v.Scheduler.SetAccepted(v.accepted)
	listing, err := snap.Cursor(s.Cursor(listingCursor))
	if err != nil {
		return err
	}
	listed, err := s.list(listing)
	if err != nil {
		v.Status.ListError = err.Error()
	}
	listed = withoutRetired(listed, v.retired)
	for _, device := range listed {
		v.Names = append(v.Names, device.Name)
	}
	states, err := s.storedStates(snap, v.Names)
	if err != nil {
		return err
	}
	for _, device := range listed {
		if err := v.Scheduler.Add(v.at, device, states[device.Name]); err != nil {
			return err
		}
	}
	v.failures, err = readCursors[Failure](snap, s.Cursor(failurePrefix))
	return err
}

// describeStored adds what even a running source keeps in the store alone.
func (s *Source) describeStored(snap *store.Snapshot, status *Status) error {
	ledger, err := s.book().Read(snap)
	if err != nil {
		return err
	}
	status.OldReadings = slices.DeleteFunc(s.oldReadings(ledger), func(old OldReadings) bool { return old.Accepted })
	return s.describeAside(snap, status)
}

// Device describes one of Names.
func (v *Survey) Device(name string) DeviceStatus {
	if retirement, retired := v.retired[name]; retired {
		return DeviceStatus{
			Device: name, State: Retired, Newest: retirement.Newest, Why: "retired", Priority: config.PriorityNormal,
		}
	}
	d, _ := v.Scheduler.Describe(name, v.at)
	return DeviceStatus{
		Device: name, State: v.state(name, &d), Newest: d.Newest, LastQuery: d.LastQuery, NextQuery: d.Next, Why: d.Reason,
		Period: d.Period.Seconds(), Cadence: d.Cadence.Seconds(), MaxLag: d.MaxLag.Seconds(),
		Priority: d.Priority, Gaps: d.Gaps, Backlog: d.Backlog.Seconds(), Failure: v.failures[name],
		Missing: d.Missing,
	}
}

// merge adds what another part of the source has seen.
func (h *Health) merge(part Health) {
	if part.LastSuccess.After(h.LastSuccess) && part.LastSuccess.After(h.LastFailure.At) {
		h.DownSince = time.Time{}
	}
	if part.LastFailure.At.After(h.LastFailure.At) {
		h.LastFailure = part.LastFailure
		if part.LastFailure.At.After(h.LastSuccess) {
			h.DownSince = part.DownSince
		}
	}
	h.LastSuccess, h.LastReading = later(h.LastSuccess, part.LastSuccess), later(h.LastReading, part.LastReading)
	h.PausedUntil, h.ListError = later(h.PausedUntil, part.PausedUntil), cmp.Or(h.ListError, part.ListError)
	h.Requests += part.Requests
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
