package poll

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/syncline/syncline/internal/outbound"
	"github.com/syncline/syncline/internal/source/poll/control"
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

// A Part is one runner's share of a source that several divide. The zero Part is all of it.
type Part struct {
	// Name tells the part's own stored state from that of the others.
	Name string
	// Owns chooses its devices. A source without a list has one, with no name.
	Owns func(device string) bool
	// Share is its fraction of the source's rate, concurrency and budget.
	Share float64
}

// A Runner polls one source, for one call of Run.
type Runner struct {
	*Source
	opts    Options
	gate    *gate
	fetcher *fetch.Fetcher
	// untested is set if the run starts with a change of mapping that may be a respelling.
	untested bool
	// ordered is set once the run has given its own source an order. It needs saving.
	ordered bool
	// changed wakes the dispatcher, and queried the lookout.
	changed, queried chan struct{}
	// relist wakes the follower of the device list.
	relist chan struct{}
	// listing makes the roster have one writer at a time.
	saving, listing sync.Mutex

	mu        sync.Mutex // guards all below; never held while waiting for a write lock or the network
	scheduler *schedule.Scheduler
	roster    roster
	breaker   breaker
	journal   journal
	report    Report
	// members holds the devices that rows have named, where one request serves all.
	members map[string]bool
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
	opts.Part.Share = cmp.Or(opts.Part.Share, 1)
	// The copy takes what this run learns of the source's mappings.
	return &Runner{
		Source: new(*s), relist: make(chan struct{}, 1), opts: opts, gate: newGate(s.config.Rate, opts.Part.Share),
		changed: make(chan struct{}, 1), queried: make(chan struct{}, 1), members: map[string]bool{}, report: Report{Source: s.Name},
		settling: map[string]chan struct{}{},
	}
}

// Report may be called at any time. It takes time in proportion to the devices.
func (r *Runner) Report() Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	report := r.report
	report.Requests, report.Devices = r.gate.passed.Load(), len(r.roster.devices)+len(r.roster.retired)
	if r.scheduler != nil {
		done, total := r.scheduler.Progress(time.Now())
		report.Done = done / max(total, 1)
	}
	return report
}

// Run polls until ctx ends or the store fails for good. With Once it returns
// when it has caught up, with an error unless every device has.
func (r *Runner) Run(ctx context.Context) error {
	err := r.start(ctx)
	if err != nil {
		return err
	}
	defer r.fetcher.Close()
	defer r.Running.add(r)()
	if r.opts.Once {
		err = r.catchUp(ctx)
	} else {
		err = r.serve(ctx)
	}
	if ctx.Err() != nil {
		// What was learned is worth keeping even when the run was cut short.
		const grace = 5 * time.Second
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), grace)
		defer cancel()
	}
	return cmp.Or(err, r.save(ctx))
}

func (r *Runner) start(ctx context.Context) (err error) {
	shared, err := r.Store.Cursor(ctx, r.Collection, r.Cursor(sharedPrefix+r.opts.Part.Name))
	if err != nil {
		return err
	}
	scheduler, err := r.newScheduler(r.opts.Once, shared)
	if err != nil {
		return err
	}
	accepted, err := r.Control().Accepted(ctx)
	if err != nil {
		return err
	}
	scheduler.SetAccepted(accepted)
	scheduler.SetBudgetShare(r.opts.Part.Share)
	r.mu.Lock()
	r.scheduler = scheduler
	r.mu.Unlock()
	if err := r.loadJournal(ctx); err != nil {
		return err
	}
	ledger, err := r.adoptMapping(ctx)
	if err != nil {
		return err
	}
	if err := r.loadDevices(ctx); err != nil {
		return err
	}
	// The configuration may have been mended since rows were set aside.
	mended, err := r.retryAside(ctx, ledger.Changed)
	if err != nil {
		return err
	} else if mended > 0 {
		r.log.Info("stored rows that had been set aside", "rows", mended)
	}
	r.fetcher, err = r.forReader().newFetcher(ctx, fetch.Options{
		Options: outbound.Options{Pace: r.gate.pass, Transport: r.opts.Transport},
		Trace:   r.opts.Trace,
		Columns: r.columnsOf,
		Further: r.pay,
		Retry:   r.retry,
	})
	return err
}

func (r *Runner) follower() control.Follower {
	return control.Follower{Source: r.Control(), Part: r.opts.Part.Name, Steer: r.Steer}
}

func (r *Runner) catchUp(ctx context.Context) error {
	if r.config.Devices.URL != "" {
		if err := r.refreshDevices(ctx); err != nil {
			return err
		}
	}
	// Orders are for every device, so a run over only some leaves them waiting.
	if r.opts.Part.Owns == nil && len(r.roster.names) > 0 {
		if err := r.follower().Apply(ctx); err != nil {
			return err
		}
	}
	lookout := r.newLookout()
	group, polling := errgroup.WithContext(ctx)
	done := make(chan struct{})
	group.Go(func() error { return r.keepSaving(polling, done) })
	group.Go(func() error {
		defer close(done)
		if err := r.dispatch(polling); err != nil || !r.ordered || r.opts.Part.Owns != nil {
			return err
		}
		if err := r.follower().Apply(polling); err != nil {
			return err
		}
		return r.dispatch(polling)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	if err := lookout.round(ctx); err != nil {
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
	listed, lookout := make(chan struct{}), r.newLookout()
	group.Go(func() error { return r.followDevices(ctx, sync.OnceFunc(func() { close(listed) })) })
	group.Go(func() error { return r.followRetired(ctx) })
	group.Go(func() error { return r.keepSaving(ctx, nil) })
	group.Go(func() error { return lookout.run(ctx) })
	group.Go(func() error { return r.dispatch(ctx) })
	group.Go(func() error {
		select {
		case <-listed:
			return r.follower().Run(ctx)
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
	for device, failure := range r.journal.failures {
		r.scheduler.RetryNow(now, device, failure.Lane)
	}
	r.breaker.probeAt = now
	if r.journal.health.ListError != "" {
		raise(r.relist)
	}
	r.wake()
}

// Steer lets change use the scheduler of a running source, and returns once
// the states that it returns are durable.
func (r *Runner) Steer(ctx context.Context, change func(*schedule.Scheduler, time.Time) []schedule.State) error {
	r.mu.Lock()
	states := change(r.scheduler, time.Now())
	for _, state := range states {
		r.journal.note(statePrefix+state.Device, state.Data, soon)
	}
	r.mu.Unlock()
	r.wake()
	if len(states) == 0 {
		return nil
	}
	return r.save(ctx)
}
