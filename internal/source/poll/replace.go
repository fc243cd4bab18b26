package poll

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/mapping"
	"github.com/syncline/syncline/internal/source/poll/control"
	"github.com/syncline/syncline/internal/source/poll/fetch"
	"github.com/syncline/syncline/internal/source/poll/grid"
	"github.com/syncline/syncline/internal/source/poll/schedule"
	"github.com/syncline/syncline/internal/source/repair"
	"github.com/syncline/syncline/internal/store"
)

const (
	// Without a configured window, one starts at a day, and grows or shrinks to hold about windowRows.
	firstWindow, longestWindow = 24 * time.Hour, 30 * 24 * time.Hour
	windowRows                 = 10_000
	// A stretch without rows counts as lost by the platform once it is longer than both of these.
	longestGap, gapPeriods = 24 * time.Hour, 4
)

// A ReplaceOrder names a range of some devices, or of all that are not retired.
type ReplaceOrder struct {
	Devices  []config.Pattern
	From, To time.Time
	DryRun   bool
	// Progress, if set, is told of each device that is done, by one goroutine at a time.
	Progress func(done, of int)
	// Transport replaces the network.
	Transport http.RoundTripper
}

func (o *ReplaceOrder) names(device string) bool {
	return len(o.Devices) == 0 ||
		slices.ContainsFunc(o.Devices, func(p config.Pattern) bool { return p.Matches(device) })
}

// A ReplaceReport says what Replace did.
type ReplaceReport struct {
	repair.Replaced
	Requests int64 `json:"requests"`
	// Failed counts the devices whose range could not be finished.
	Failed int `json:"failed"`
}

// A replacer fetches the windows of a ReplaceOrder.
type replacer struct {
	*Runner
	order  ReplaceOrder
	ledger *mapping.Ledger
	survey *Survey
}

// Replace makes a range of the stored readings equal what the platform and the
// present mapping give. It may run beside a runner, and be repeated.
func (s *Source) Replace(ctx context.Context, order ReplaceOrder) (report ReplaceReport, err error) {
	if now := time.Now(); order.To.IsZero() || order.To.After(now) {
		order.To = now
	}
	if order.From.After(order.To) {
		return report, fmt.Errorf("%w: from, %s, must not be after to or in the future",
			control.ErrInvalid, order.From.Format(time.RFC3339))
	}
	r := replacer{order: order}
	r.Runner, r.ledger, err = s.newRepairer(ctx, Options{Transport: order.Transport}, order.DryRun)
	if err != nil {
		return report, err
	}
	if err := r.connect(ctx, fetch.Options{}); err != nil {
		return report, err
	}
	defer r.fetcher.Close()
	devices, err := r.chooseDevices(ctx)
	if err != nil {
		return report, err
	}
	report, err = r.replaceAll(ctx, devices)
	if err != nil || order.DryRun {
		return report, err
	}
	return report, s.Recount(ctx)
}

func (r *replacer) chooseDevices(ctx context.Context) (chosen []string, err error) {
	r.survey, err = r.Survey(ctx)
	if err != nil {
		return nil, err
	}
	if len(r.roster.names) == 0 {
		listing, err := r.discover(ctx, r.fetcher)
		if err != nil {
			return nil, fmt.Errorf("list the devices: %w", err)
		}
		listed, err := r.list(listing)
		if err != nil {
			return nil, err
		}
		r.roster = newRoster(listed, r.wantedColumns())
	}
	for _, name := range r.roster.names {
		_, retired := r.survey.retired[name]
		if name == "" || r.order.names(name) && (!retired || slices.Contains(r.order.Devices, config.Pattern(name))) {
			chosen = append(chosen, name)
		}
	}
	return chosen, nil
}

// replaceAll goes on past a device that fails, but not past many in a row.
func (r *replacer) replaceAll(ctx context.Context, devices []string) (report ReplaceReport, err error) {
	var mu sync.Mutex
	var first error
	var done, failedInARow int
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(r.config.Concurrency)
	for _, name := range devices {
		if working.Err() != nil {
			break
		}
		group.Go(func() error {
			replaced, err := r.replaceDevice(working, name)
			mu.Lock()
			defer mu.Unlock()
			report.Add(replaced)
			if err != nil {
				if name != "" {
					err = fmt.Errorf("device %q: %w", name, err)
				}
				first, failedInARow = cmp.Or(first, err), failedInARow+1
				if failedInARow >= tripAfter && !refusedAlone(err) {
					return err
				}
				return nil
			}
			done, failedInARow = done+1, 0
			if r.order.Progress != nil {
				r.order.Progress(done, len(devices))
			}
			return nil
		})
	}
	_ = group.Wait() // first holds the cause
	report.Requests, report.Failed = r.throttle.passed.Load(), len(devices)-done
	if report.Failed > 0 {
		err = fmt.Errorf("%d of %d devices are not finished, so run it again: %w",
			report.Failed, len(devices), cmp.Or(first, ctx.Err()))
	}
	return report, err
}

func (r *replacer) replaceDevice(ctx context.Context, name string) (repair.Replaced, error) {
	r.mu.Lock()
	d, _ := r.survey.Scheduler.Describe(name, r.survey.at)
	r.mu.Unlock()
	period := max(cmp.Or(d.Period, r.config.WithDefaults().Period.Std()).Round(time.Second), time.Second)
	known := grid.Grid{Anchor: d.Newest, Period: d.Period, Learned: d.Period > 0}
	replacement := repair.Replacement{
		Target: r.Target, Ledger: r.ledger, DryRun: r.order.DryRun, Asked: name,
		Range: repair.Span{From: r.order.From, To: r.order.To}, Gap: max(longestGap, gapPeriods*period),
	}
	// Rows from just outside the range show that the platform has its ends, and may be stored inside it.
	margin := 2 * period
	if slices.ContainsFunc(r.ledger.Mixed(), func(f mapping.Former) bool { return f.Mapping.MovesTimes(r.Mapping) }) {
		margin += mapping.MostShift
	}
	start, end := r.order.From.Add(-margin), r.order.To.Add(margin)
	// Windows start on the device's own grid, for platforms that sum or resample from there.
	phase := d.Newest.Sub(d.Newest.Truncate(period))
	start = start.Add(-phase).Truncate(period).Add(phase)
	if now := time.Now(); end.After(now) {
		end = now
	}
	for length := firstWindow; !start.After(end); {
		next := start.Add(r.windowLength(length, period))
		if next.After(end) || !r.History {
			next = end.Add(1)
		}
		window, err := r.fetchWindow(ctx, name, repair.Span{From: start, To: next.Add(-1)}, period, known)
		rows := len(window.Rows)
		if err == nil {
			err = replacement.Take(ctx, window)
		}
		if err != nil {
			return replacement.Replaced, err
		}
		const growth = 4
		fitting := float64(length) * min(windowRows/float64(rows+1), growth)
		start, length = next, min(max(time.Duration(fitting), time.Minute), longestWindow)
	}
	err := replacement.Finish(ctx)
	return replacement.Replaced, err
}

// windowLength returns a whole number of periods that, with one more at each end, fits a request if any does.
func (r *replacer) windowLength(wanted, period time.Duration) time.Duration {
	if limit := r.config.Window.Std(); limit > 0 {
		wanted = min(wanted, max(limit-2*period, limit/2))
	}
	return max(wanted.Truncate(period), period)
}

// fetchWindow asks for a period more at each end, since only times strictly inside a query are known to be whole.
func (r *replacer) fetchWindow(
	ctx context.Context, name string, span repair.Span, period time.Duration, known grid.Grid,
) (repair.Window, error) {
	q := schedule.Query{Devices: []string{name}, From: span.From.Add(-period), To: span.To.Add(period + 1), Grid: known}
	if now := time.Now(); q.To.After(now) {
		q.To = now
	}
	for failures := 1; ; failures++ {
		w := repair.Window{Span: span}
		err := r.Store.View(ctx, r.Collection, func(snap *store.Snapshot) error {
			w.Head = snap.Head().Seq
			return nil
		})
		if err != nil {
			return w, err
		}
		_, err = r.fetcher.Fetch(ctx, r.roster.query(&q), func(page fetch.Page) error {
			rows, rejected := r.Reader.Read(ctx, page.Batch)
			unwanted := func(row mapping.Row) bool { return name == "" && !r.order.names(row.Device) }
			w.Add(slices.DeleteFunc(rows, unwanted), rejected)
			return ctx.Err()
		})
		if err == nil || ctx.Err() != nil || !r.retry(ctx, err, failures) {
			return w, err
		}
	}
}
