package poll

import (
	"context"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/device"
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
	States map[device.State]int `json:"states"`
	// Failing counts the devices whose last query failed, and Error names the latest cause.
	Failing int    `json:"failing"`
	Error   string `json:"error,omitempty"`
	// Incomplete counts the devices that lack readings which are out of reach, and Missing describes them.
	Incomplete int    `json:"incomplete,omitempty"`
	Missing    string `json:"missing,omitempty"`
	// Aside counts the rows set aside.
	Aside int64 `json:"aside"`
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
	Device string       `json:"device"`
	State  device.State `json:"state"`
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

// Status returns how the source stands, and shows each device to each, which
// may be nil and must be quick. Where this process polls the source it reads
// the runner's memory, which is fresher than a Survey and far cheaper.
func (s *Source) Status(ctx context.Context, each func(DeviceStatus)) (Status, error) {
	if runner := s.Running.find(s.Name); runner != nil {
		if status, listed := runner.status(each); listed {
			err := s.Store.View(
				ctx, s.Collection, func(snap *store.Snapshot) error { return s.describeStored(snap, &status) },
			)
			return status, err
		}
	}
	survey, err := s.survey(ctx, each)
	if err != nil {
		return Status{}, err
	}
	return survey.Status, nil
}

// deviceStatus is Status for one device, which may not exist.
func (s *Source) deviceStatus(ctx context.Context, name string, each func(DeviceStatus)) error {
	if runner := s.Running.find(s.Name); runner != nil && name != "" {
		runner.mu.Lock()
		polled := runner.roster.has(name)
		if polled {
			each(runner.view().Device(name))
		}
		runner.mu.Unlock()
		if polled {
			return nil
		}
	}
	_, err := s.Status(ctx, func(d DeviceStatus) {
		if d.Device == name {
			each(d)
		}
	})
	return err
}

func (r *Runner) status(each func(DeviceStatus)) (_ Status, listed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	v := r.view()
	v.addUp(each)
	return v.Status, r.roster.devices != nil
}

// describeStored adds what even a running source keeps in the store alone.
func (s *Source) describeStored(snap *store.Snapshot, status *Status) error {
	ledger, err := s.Book().Read(snap)
	if err != nil {
		return err
	}
	status.OldReadings = slices.DeleteFunc(s.oldReadings(ledger), func(old OldReadings) bool { return old.Accepted })
	totals, overflow, err := s.CountAside(snap)
	status.Aside, status.AsideOverflow = totals.Items, overflow
	return err
}
