package poll

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/source/poll/control"
	"github.com/syncline/syncline/internal/source/poll/fetch"
	"github.com/syncline/syncline/internal/source/poll/schedule"
	"github.com/syncline/syncline/internal/store"
)

// A roster is the devices that a runner polls. It is replaced, never changed.
type roster struct {
	names []string
	// devices holds the columns of each that requests and expressions need.
	devices map[string]map[string]string
	// retired holds those that are not polled, whether or not they are listed.
	retired control.Retired
}

func newRoster(listed []schedule.Entry, wanted func(column string) bool) roster {
	r := roster{names: make([]string, len(listed)), devices: make(map[string]map[string]string, len(listed))}
	for i, device := range listed {
		r.names[i], r.devices[device.Name] = device.Name, only(device.Columns, wanted)
	}
	return r
}

func (r *roster) has(name string) bool {
	_, listed := r.devices[name]
	return listed
}

func (r *roster) query(q *schedule.Query) fetch.Query {
	asked := fetch.Query{
		From:    q.From,
		To:      q.To,
		Grid:    q.Grid,
		Live:    q.Resumes,
		Devices: make([]fetch.Device, len(q.Devices)),
	}
	for i, name := range q.Devices {
		asked.Devices[i] = fetch.Device{Name: name, Columns: r.devices[name]}
	}
	return asked
}

// loadDevices starts with the list that needs no request. So a source whose
// discovery is failing goes on with the devices that it last knew.
func (r *Runner) loadDevices(ctx context.Context) error {
	listing, err := r.Store.Cursor(ctx, r.Collection, r.Cursor(listingCursor))
	if err != nil {
		return err
	}
	listed, err := r.list(listing)
	if len(listed) == 0 && r.config.Devices.URL != "" {
		return nil
	} else if len(listed) == 0 {
		return err
	}
	return r.setDevices(ctx, listed)
}

// followDevices keeps the list fresh, and calls listed once it has any devices.
func (r *Runner) followDevices(ctx context.Context, listed func()) error {
	every := r.config.Devices.Refresh.Std()
	if every == 0 {
		listed()
		return nil
	}
	for failures := 0; ; {
		err := r.refreshDevices(ctx)
		if err != nil && !isTemporary(err) {
			return err
		}
		r.mu.Lock()
		failing, empty := err != nil || r.health.ListError != "", r.roster.devices == nil
		r.mu.Unlock()
		if !empty {
			listed()
		}
		pause := every
		failures++
		if failing {
			pause = job.Backoff{First: time.Second, Last: min(every, queryBackoff.Last)}.After(failures)
		} else {
			failures = 0
		}
		if err := job.SleepUnless(ctx, pause, r.relist); err != nil {
			return err
		}
	}
}

// refreshDevices reads the list again. If that fails, the last one stays in
// use and the cause is kept for status; only the store's errors are returned.
func (r *Runner) refreshDevices(ctx context.Context) error {
	var listing []byte
	var listed []schedule.Entry
	var problem error
	if r.config.Devices.URL != "" {
		listing, problem = r.discover(ctx, r.fetcher)
		for failures := 1; problem != nil && r.retry(ctx, problem, failures); failures++ {
			listing, problem = r.discover(ctx, r.fetcher)
		}
	}
	if problem == nil {
		listed, problem = r.list(listing)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	r.noteListProblem(problem)
	if len(listed) == 0 {
		return nil
	}
	if err := r.setDevices(ctx, listed); err != nil || listing == nil {
		return err
	}
	return r.Store.Update(ctx, r.Collection, func(tx *store.Tx) error {
		stored, err := tx.Cursor(r.Cursor(listingCursor))
		if !bytes.Equal(stored, listing) {
			tx.SetCursor(r.Cursor(listingCursor), listing)
		}
		return err
	})
}

func (r *Runner) noteListProblem(problem error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	text := ""
	if problem != nil {
		text = problem.Error()
	}
	if text == r.health.ListError {
		return
	}
	r.health.ListError = text
	r.saver.Within(soon)
	if problem != nil && !r.opts.Once {
		r.log.Warn("cannot list the devices", "error", problem)
	}
}

// setDevices makes listed the devices that are polled. One that leaves keeps
// its stored state, to resume from if it comes back.
func (r *Runner) setDevices(ctx context.Context, listed []schedule.Entry) error {
	r.listing.Lock()
	defer r.listing.Unlock()
	retired, err := r.retiredOfPart(ctx)
	if err != nil {
		return err
	}
	listed = withoutRetired(listed, retired)
	if owns := r.opts.Part.Owns; owns != nil {
		listed = slices.DeleteFunc(listed, func(d schedule.Entry) bool { return !owns(d.Name) })
	}
	last, next := r.roster, newRoster(listed, r.wantedColumns())
	next.retired = retired
	var states map[string][]byte
	err = r.Store.View(ctx, r.Collection, func(snap *store.Snapshot) (err error) {
		states, err = r.storedStates(snap, slices.DeleteFunc(slices.Clone(next.names), last.has))
		return err
	})
	if err != nil {
		return err
	}
	defer r.wake()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.roster = next
	for _, name := range last.names {
		if !next.has(name) {
			r.scheduler.Remove(name)
		}
	}
	now := time.Now()
	for _, device := range listed {
		if err := r.scheduler.Add(now, device, states[device.Name]); err != nil {
			return err
		}
	}
	return nil
}

// columnsOf returns what the list says of a device, which is nil if it is not polled.
func (r *Runner) columnsOf(device string) map[string]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.roster.devices[device]
}

// only returns nil if no column is wanted.
func only(columns map[string]string, wanted func(column string) bool) map[string]string {
	if wanted == nil {
		return nil
	}
	kept := map[string]string{}
	for name, value := range columns {
		if wanted(name) {
			kept[name] = value
		}
	}
	return kept
}
