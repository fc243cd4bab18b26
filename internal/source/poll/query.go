package poll

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/source/device"
	"github.com/syncline/syncline/internal/source/ingest"
	"github.com/syncline/syncline/internal/source/poll/fetch"
	"github.com/syncline/syncline/internal/source/poll/schedule"
	"github.com/syncline/syncline/internal/store"
)

// query makes one query and stores its readings. It returns an error only if
// the whole run must stop; a failure of the platform is the scheduler's to retry.
func (r *Runner) query(ctx context.Context, q *schedule.Query, asked fetch.Query) error {
	defer r.adjust(&r.active, -1)
	var from time.Time
	if r.History {
		from = q.From
	}
	in := intake{runner: r, writer: r.NewWriter(from), times: map[string][]int64{}}
	requests, failure := r.fetcher.Fetch(ctx, asked, func(page fetch.Page) error { return in.take(ctx, page) })
	missing, failure := missingIn(failure)
	// The failure is noted first, so that it can hold back the next query.
	err := in.settle()
	if failure != nil && err == nil && ctx.Err() == nil {
		r.fail(q, failure)
	}
	r.adjust(&r.queuedRows, in.lastRows)
	defer r.adjust(&r.queuedRows, -in.lastRows)
	if q.Lane == schedule.History {
		r.adjust(&r.fetchingHistory, -1)
	}
	r.adjust(&r.fetching, -1)
	if err == nil {
		err = r.refetchUnproven(ctx)
		r.learnPlatform()
	}
	if failure != nil || err != nil {
		return err
	}

	defer r.takeTurn(q.Devices)()
	cursors, states := r.answer(q, schedule.Reply{Times: in.times, Missing: missing})
	if err := r.commit(ctx, in.writer, in.last, cursors); err != nil {
		r.takeBack(q)
		return err
	}
	r.succeed(q, states)
	r.log.Debug(
		"asked", "devices", q.Devices, "lane", q.Lane, "why", q.Why, "from", q.From, "to", q.To, "requests", requests,
	)
	return nil
}

// An intake stores each page of a query while the next is being fetched, and
// keeps the last to commit with the devices' states.
type intake struct {
	runner   *Runner
	writer   *ingest.Writer
	times    map[string][]int64
	last     *ingest.Page
	lastRows int
	storing  chan error // nil unless a page is being stored
	err      error
}

func (in *intake) take(ctx context.Context, fetched fetch.Page) error {
	// Rows mostly come device by device, so the map is touched once a run.
	for rows := fetched.Readings; len(rows) > 0; {
		device := rows[0].Device
		times := in.times[device]
		for ; len(rows) > 0 && rows[0].Device == device; rows = rows[1:] {
			times = append(times, rows[0].Time.UnixMilli())
		}
		in.times[device] = times
	}
	r := in.runner
	r.mu.Lock()
	r.report.Rows += int64(fetched.Len())
	r.mu.Unlock()

	page := r.Prepare(fetched.Batch, fetched.Closes)
	page.PartOf(fetched.Oldest)
	if err := in.settle(); err != nil {
		return err
	}
	if fetched.Last {
		in.last, in.lastRows = page, fetched.Len()
		return nil
	}
	storing := make(chan error, 1)
	in.storing = storing
	go func() { storing <- r.commit(ctx, in.writer, page, nil) }()
	return nil
}

// settle waits for the page being stored, and returns the first error of any.
func (in *intake) settle() error {
	if in.storing != nil {
		in.err, in.storing = <-in.storing, nil
	}
	return in.err
}

// answer returns the cursors that must commit with a query's last page, and
// the states that can wait.
func (r *Runner) answer(q *schedule.Query, reply schedule.Reply) (cursors []store.Cursor, later []schedule.State) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.breaker.answered(q.Devices[0])
	if q.Devices[0] == "" {
		for name := range reply.Times {
			r.members[strings.Clone(name)] = device.Waiting
		}
	}
	for _, state := range r.scheduler.Answer(q, reply) {
		if name := statePrefix + state.Device; state.Essential {
			delete(r.unsaved, name)
			cursors = append(cursors, store.Cursor{Name: r.Cursor(name), Value: state.Data})
		} else {
			later = append(later, state)
		}
	}
	return cursors, later
}

// takeBack undoes an answer whose readings were not stored. The run is ending,
// but the device's other query may yet store a state.
func (r *Runner) takeBack(q *schedule.Query) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.scheduler.Fail(q, time.Now())
}

var storeBackoff = job.Backoff{First: 250 * time.Millisecond, Last: 5 * time.Second}

// commit stores a page. While the disk is full or the store is away it waits,
// which pauses the source without asking the platform for anything twice.
func (r *Runner) commit(ctx context.Context, writer *ingest.Writer, page *ingest.Page, cursors []store.Cursor) error {
	for failures := 1; ; failures++ {
		counts, err := writer.Commit(ctx, page, cursors)
		if err == nil {
			r.count(counts)
			return nil
		}
		if r.opts.Once || !isTemporary(err) {
			return err
		}
		r.stall(err)
		if err := storeBackoff.Wait(ctx, failures); err != nil {
			return err
		}
	}
}

func isTemporary(err error) bool {
	return errors.Is(err, store.ErrDiskFull) || errors.Is(err, store.ErrUnavailable)
}

func (r *Runner) stall(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.stalled {
		r.stalled = true
		r.log.Error("paused until readings can be stored", "error", err)
	}
}

func (r *Runner) count(counts ingest.Counts) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.Readings += int64(counts.Readings)
	r.report.Aside += counts.Aside
	if counts.Aside > 0 && r.report.Aside == counts.Aside {
		r.log.Warn("rows that cannot be stored are being set aside; see why with: syncline aside " + r.Name)
	}
	if counts.Overflowed && !r.overflowed {
		r.overflowed = true
		r.log.Warn("there is no room to set more rows aside; see why they are with: syncline aside " + r.Name)
	}
	if counts.Readings > 0 {
		r.health.LastReading = time.Now().UTC()
		r.saver.Within(whileBusy)
		if r.stalled {
			r.stalled = false
			r.log.Info("storing readings again")
		}
	}
}

func (r *Runner) succeed(q *schedule.Query, states []schedule.State) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	r.scheduler.Commit(q, now)
	for _, state := range states {
		r.setLater(statePrefix+state.Device, state.Data, whileIdle)
	}
	r.noteSuccess(q, now)
}

// takeTurn waits until no other query is committing a state of these devices.
// A device's live and history queries run side by side, and the state that one
// stores must not speak for readings that the other has yet to commit.
func (r *Runner) takeTurn(devices []string) (done func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := 0; i < len(devices); i++ {
		if other := r.settling[devices[i]]; other != nil {
			r.mu.Unlock()
			<-other
			r.mu.Lock()
			i = -1
		}
	}
	mine := make(chan struct{})
	for _, name := range devices {
		r.settling[name] = mine
	}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, name := range devices {
			delete(r.settling, name)
		}
		close(mine)
	}
}
