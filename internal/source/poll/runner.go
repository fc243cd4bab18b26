package poll

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/source/device"
	"github.com/syncline/syncline/internal/source/poll/fetch"
	"github.com/syncline/syncline/internal/source/poll/schedule"
)

// Options say how a source is run. The zero value polls all of it for ever.
type Options struct {
	// Once catches every device up, and then ends the run.
	Once bool
	Part Part
	// Trace, if set, is shown each request, with its secrets masked.
	Trace func(request string)
	// Transport replaces the network.
	Transport http.RoundTripper
}

// A Part is the devices that one runner polls. The zero Part is all of them.
type Part struct {
	// Share is the runner's part of a source that several divide, and of its rate, concurrency and budget.
	Share job.Share
	// Owns, if set, chooses the devices in place of Share. A source without a list has one, with no name.
	Owns func(device string) bool
}

// name tells the part's own stored state from that of the others.
func (p Part) name() string {
	if p.Share == job.Whole {
		return ""
	}
	return p.Share.String()
}

// A Runner polls one source, for one call of Run.
type Runner struct {
	*Source
	opts     Options
	throttle *throttle
	fetcher  *fetch.Fetcher
	saver    *job.Saver
	// untested is set if the run starts with a change of mapping that may be a respelling.
	untested bool
	// ordered is set once the run has given its own source an order.
	ordered atomic.Bool
	// changed wakes the dispatcher, queried the alerter, and relist the reader of the device list.
	changed, queried, relist chan struct{}
	// listing makes the roster have one writer at a time.
	listing    sync.Mutex
	failureLog *rate.Limiter

	mu        sync.Mutex // guards all below; never held while waiting for a write lock or the network
	scheduler *schedule.Scheduler
	roster    roster
	breaker   breaker
	report    Report
	// health does not count this run's requests.
	health   Health
	failures map[string]Failure
	// traits are the platform's as last stored.
	traits fetch.Traits
	// unsaved holds the cursors that wait for the saver, by their short names.
	unsaved map[string][]byte
	// stalled and overflowed keep each trouble to one line of the log.
	stalled, overflowed bool
	// members holds the devices that rows have named, where one request serves all.
	members map[string]device.State
	// fetching counts the queries that are making requests, and active those too that are being stored.
	fetching, active int
	// fetchingHistory counts those of the first kind that are in the history lane.
	fetchingHistory int
	// settling holds, for each device whose new state is being committed, what is closed afterwards.
	settling map[string]chan struct{}
	// queuedRows counts the rows of last pages that wait for the writer.
	queuedRows int
}

// A Report is what a run has done so far.
type Report struct {
	Source   string `json:"source"`
	Devices  int    `json:"devices"`
	Requests int64  `json:"requests"`
	// Rows counts those received, and Readings those that were new or changed.
	Rows     int64 `json:"rows"`
	Readings int64 `json:"readings"`
	// Aside counts the rows newly set aside.
	Aside int64 `json:"aside"`
	// Failed counts the devices that a run with Once could not catch up.
	Failed int `json:"failed"`
	// Done is the share, from 0 to 1, of the devices' history that has been fetched.
	Done float64 `json:"-"`
}

// NewRunner returns a runner that has yet to start.
func (s *Source) NewRunner(opts Options) *Runner {
	opts.Part.Share = cmp.Or(opts.Part.Share, job.Whole)
	if opts.Part.Share != job.Whole && opts.Part.Owns == nil {
		opts.Part.Owns = opts.Part.Share.Owns
	}
	return &Runner{
		// The copy of the source is opened with this run's mapping.
		Source: new(*s), opts: opts, throttle: newThrottle(s.config.Rate, opts.Part.Share.Fraction()),
		changed: make(chan struct{}, 1), queried: make(chan struct{}, 1), relist: make(chan struct{}, 1),
		failureLog: rate.NewLimiter(1, 1), report: Report{Source: s.Name},
		unsaved: map[string][]byte{}, settling: map[string]chan struct{}{},
	}
}

// Report may be called at any time. It takes time in proportion to the devices.
func (r *Runner) Report() Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	report := r.report
	report.Requests, report.Devices = r.throttle.passed.Load(), len(r.roster.devices)+len(r.roster.retired)
	if r.scheduler != nil {
		done, total := r.scheduler.Progress(time.Now())
		report.Done = done / max(total, 1)
	}
	return report
}

// Run polls until ctx ends or the store fails for good. With Once it returns
// when it has caught up, with an error unless every device has.
func (r *Runner) Run(ctx context.Context) (err error) {
	r.saver = job.NewSaver(ctx, r.log, r.save)
	// What was learned is worth keeping even when the run is cut short.
	defer func() { err = cmp.Or(err, r.saver.Close()) }()
	if err := r.start(ctx); err != nil {
		return err
	}
	defer r.fetcher.Close()
	defer r.Running.add(r)()
	if r.opts.Once {
		return r.catchUp(ctx)
	}
	return r.serve(ctx)
}

func (r *Runner) start(ctx context.Context) (err error) {
	shared, err := r.Store.Cursor(ctx, r.Collection, r.Cursor(sharedPrefix+r.opts.Part.name()))
	if err != nil {
		return err
	}
	scheduler, err := r.newScheduler(ctx, r.opts.Once, shared)
	if err != nil {
		return err
	}
	scheduler.SetBudgetShare(r.opts.Part.Share.Fraction())
	members, err := r.loadMembers(ctx)
	if err != nil {
		return err
	}
	r.mu.Lock()
	r.scheduler, r.members = scheduler, members
	r.mu.Unlock()
	for _, step := range []func(context.Context) error{r.loadHealth, r.adoptMapping, r.loadDevices} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	// The configuration may have been mended since rows were set aside.
	mended, err := r.retryAside(ctx)
	if err != nil {
		return err
	} else if mended > 0 {
		r.log.Info("stored rows that had been set aside", "rows", mended)
	}
	return r.connect(ctx, fetch.Options{Further: r.pay})
}

func (r *Runner) carryOutOrders(ctx context.Context) error {
	return r.Control().CarryOut(ctx, r.opts.Part.Share, r.Steer)
}

func (r *Runner) catchUp(ctx context.Context) error {
	if r.config.Devices.URL != "" {
		if err := r.refreshDevices(ctx); err != nil {
			return err
		}
	}
	alerter := r.newAlerter()
	for again := true; again; again = r.ordered.Swap(false) {
		// Orders are for every device, so a run over only some leaves them waiting.
		if r.opts.Part.Owns == nil && len(r.roster.names) > 0 {
			if err := r.carryOutOrders(ctx); err != nil {
				return err
			}
		}
		if err := r.dispatch(ctx); err != nil {
			return err
		}
	}
	if err := alerter.Round(ctx); err != nil {
		r.log.Warn("cannot record the devices' states", "error", err)
	}
	return r.shortcomings()
}

func (r *Runner) serve(ctx context.Context) error {
	r.RetryNow()
	if r.untested {
		r.testMapping()
	}
	group, ctx := errgroup.WithContext(ctx)
	listed, alerter := make(chan struct{}), r.newAlerter()
	group.Go(func() error { return r.followDevices(ctx, sync.OnceFunc(func() { close(listed) })) })
	group.Go(func() error { return r.Control().Orders().Follow(ctx, r.reloadIfRetired) })
	group.Go(func() error { return alerter.Run(ctx, r.queried) })
	group.Go(func() error { return r.dispatch(ctx) })
	group.Go(func() error {
		select {
		case <-listed:
			return r.Control().Orders().Follow(ctx, r.carryOutOrders)
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	return group.Wait()
}

// RetryNow ends the wait of all that has failed, since its cause may have been mended.
func (r *Runner) RetryNow() {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for device, failure := range r.failures {
		r.scheduler.RetryNow(now, device, failure.Lane)
	}
	r.breaker.probeAt = now
	if r.health.ListError != "" {
		job.Wake(r.relist)
	}
	r.wake()
}

// Steer lets change use the scheduler of a running source, and returns once
// the states that it returns are durable.
func (r *Runner) Steer(ctx context.Context, change func(*schedule.Scheduler, time.Time) []schedule.State) error {
	r.mu.Lock()
	states := change(r.scheduler, time.Now())
	for _, state := range states {
		r.setLater(statePrefix+state.Device, state.Data, soon)
	}
	r.mu.Unlock()
	r.wake()
	if len(states) == 0 {
		return nil
	}
	return r.saver.Flush(ctx)
}
