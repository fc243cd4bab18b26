package flow

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/flow/plan"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

// ErrNotFound marks a flow or a run that does not exist.
var ErrNotFound = errors.New("not found")

// Runner runs a node's flows and reports on them. It keeps no state outside
// the store, so any number of runners may share one.
type Runner struct {
	store    *store.Store
	flows    []*Flow
	log      *slog.Logger
	spoolDir string
	secrets  *strings.Replacer
}

// New returns a runner of the configured flows, without any I/O on the store.
// Its errors carry key paths.
func New(cfg *config.Config, s *store.Store, log *slog.Logger) (*Runner, error) {
	flows, err := compileAll(cfg, s)
	return &Runner{
		store:    s,
		flows:    flows,
		log:      log,
		spoolDir: string(cfg.Data),
		secrets:  masker(cfg.FromEnvironment()),
	}, err
}

// masker hides values that came from the environment, unless they are so short
// that it would garble ordinary text.
func masker(values []string) *strings.Replacer {
	const shortestSecret = 6
	var pairs []string
	for _, value := range slices.Backward(slices.Compact(slices.Sorted(slices.Values(values)))) {
		if len(value) >= shortestSecret {
			pairs = append(pairs, value, "***")
		}
	}
	return strings.NewReplacer(pairs...)
}

// Flows returns the flows in the order of declaration.
func (r *Runner) Flows() []*Flow { return r.flows }

// Flow returns the flow with a name.
func (r *Runner) Flow(name string) (*Flow, error) {
	var names []string
	for _, f := range r.flows {
		if f.Name == name {
			return f, nil
		}
		names = append(names, f.Name)
	}
	return nil, fmt.Errorf(
		"flow %q %w; the configuration has: %s", name, ErrNotFound, cmp.Or(strings.Join(names, ", "), "none"),
	)
}

// Run runs a flow once, after any run that is under way. If the last run was
// interrupted, it completes that one instead. If ctx ends, the run is
// cancelled. A service's failure is told by the run, and is no error.
func (r *Runner) Run(ctx context.Context, f *Flow, mechanism config.Mechanism) (*Run, error) {
	if err := mechanism.CheckRunnable(); err != nil {
		return nil, err
	}
	leased, release, err := r.lease(ctx, f, slog.LevelInfo)
	if err != nil {
		return nil, err
	}
	defer release()
	st, err := r.loadState(leased, f)
	if err != nil {
		return nil, err
	}
	return r.run(ctx, leased, f, st, start{cause: ByHand, mechanism: mechanism, onStop: Cancelled})
}

func (f *Flow) leaseName() string { return "flow/" + f.Name }

// lease waits, until ctx ends, for the sole right to run f. The context that it
// returns ends only with the lease, so that a stopped run can still be recorded.
func (r *Runner) lease(ctx context.Context, f *Flow, notice slog.Level) (context.Context, func(), error) {
	waiting, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })
	defer stop()
	leased, release, err := r.store.TryLease(waiting, f.leaseName())
	if errors.Is(err, store.ErrLeaseHeld) {
		r.log.Log(ctx, notice, "waiting for a run in another process", "flow", f.Name)
		leased, release, err = r.store.Lease(waiting, f.leaseName())
	}
	return leased, release, err
}

// start says how a run begins, and what becomes of it if it is stopped.
type start struct {
	cause     Cause
	mechanism config.Mechanism
	onStop    Status
}

// run resumes the last run or begins the next, and works on it until stop ends.
func (r *Runner) run(stop, leased context.Context, f *Flow, st state, how start) (*Run, error) {
	all, err := r.loadProgress(leased, f, everyService)
	if err != nil {
		return nil, err
	}
	var offset plan.Seconds
	if st.Last.Status.unfinished() {
		st.Last.Resumed++
		offset = max(plan.Seconds(r.store.Now().Sub(st.Last.StartedAt)), 0)
		r.log.Info("resuming an interrupted run", "flow", f.Name, "run", st.Last.Number)
	} else if err := r.begin(leased, f, &st, how); err != nil {
		return nil, err
	}
	e := &execution{
		Runner: r, flow: f, number: st.Last.Number, identity: st.Identity, token: st.Token,
		progress: all, results: committed(f, all, st.Token),
	}
	for _, result := range e.results {
		offset = max(offset, result.WriteUnlock)
	}
	st.Last.Status = Running
	if err := r.save(leased, f, &st, nil); err != nil {
		return nil, err
	}

	working, cancel := context.WithCancelCause(leased)
	defer cancel(nil)
	defer context.AfterFunc(stop, func() { cancel(context.Cause(stop)) })()
	e.clock = clock{began: time.Now(), offset: offset}
	interruption := e.runAll(working, st.Last.Mechanism)

	run := st.Last
	run.setResults(f, e.results)
	run.FinishedAt = r.store.Now().UTC()
	switch {
	case interruption != nil && stop.Err() != nil && how.onStop == Cancelled:
		run.Status, interruption = Cancelled, nil
	case interruption != nil:
		run.Status, run.FinishedAt = Interrupted, time.Time{}
	case run.Error != "":
		run.Status = Failed
	default:
		run.Status = Succeeded
	}
	return &run, errors.Join(interruption, r.save(leased, f, &st, &run))
}

// begin makes st that of a new run, which answers every trigger so far.
func (r *Runner) begin(ctx context.Context, f *Flow, st *state, how start) error {
	now := r.store.Now().UTC()
	st.Identity, st.Token = cmp.Or(st.Identity, rand.Text()), rand.Text()
	st.Last = Run{
		Number: st.Last.Number + 1, Trigger: how.cause, StartedAt: now,
		Summary: plan.Summary{Flow: f.Name, Mechanism: how.mechanism},
	}
	st.Ticked = f.lastTick(st.Ticked, now)
	st.Seen = map[string]store.Position{}
	for _, change := range f.changes {
		head, err := job.Head(ctx, r.store, change.Collection)
		if err != nil {
			return err
		}
		st.Seen[change.Collection] = head
	}
	latest, err := r.requests(f).Read(ctx)
	st.Answered = latest.fingerprint()
	return err
}
