// Package simulate replays device traces through the real scheduler on a
// virtual clock, and measures what a policy costs and how fresh it is.
package simulate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/source/poll/schedule"
)

// Options say how a trace is polled.
type Options struct {
	schedule.Options
	// Devices holds what a device list says about the trace's devices, by name.
	Devices map[string]schedule.Entry
	// OnQuery, if set, is told of each query in order.
	OnQuery func(at time.Time, q *schedule.Query) error
}

// Result sums a run up. Lag is the time from a reading's being available to
// the first query that returns it. Requests and rows count until a device's
// last reading is fetched: the silence after it is only the end of the trace.
type Result struct {
	Policy   config.Policy `json:"policy"`
	Readings int           `json:"readings"`
	Lost     int           `json:"lost"`
	Requests int           `json:"requests"`
	Rows     int64         `json:"rows"`
	// The lags are in seconds.
	MeanLag  float64 `json:"meanLag"`
	P95Lag   float64 `json:"p95Lag"`
	WorstLag float64 `json:"worstLag"`
}

// RequestsPerReading is the load that the policy puts on the platform.
func (r Result) RequestsPerReading() float64 { return float64(r.Requests) / float64(r.Readings) }

// RowsPerReading is how often a reading is downloaded.
func (r Result) RowsPerReading() float64 { return float64(r.Rows) / float64(r.Readings) }

type run struct {
	options   Options
	trace     Trace
	scheduler *schedule.Scheduler
	feeds     map[string]*feed
	result    Result
	lags      []int64
	times     []int64
}

// Run polls each device from its first available reading until lookback after
// its last. Without a configured period, slots and fixed are told each device's
// median period; adaptive is told nothing about the trace.
func Run(ctx context.Context, trace Trace, options Options) (Result, error) {
	settings := options.Settings.WithDefaults()
	r := run{
		options: options,
		trace:   trace,
		feeds:   map[string]*feed{},
		result:  Result{Policy: settings.Policy, Readings: trace.Readings()},
	}
	for name, readings := range trace {
		r.feeds[name] = newFeed(name, readings, settings.Lookback.Std())
	}
	starts := slices.SortedFunc(maps.Values(r.feeds), func(a, b *feed) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.name, b.name))
	})
	ends := slices.SortedFunc(slices.Values(starts), func(a, b *feed) int { return cmp.Compare(a.end, b.end) })
	var err error
	r.scheduler, err = schedule.New(options.Options, nil)
	if err != nil {
		return Result{}, err
	}

	var now int64
	for len(ends) > 0 && err == nil && !r.settled() {
		wake, due := r.scheduler.Wake()
		next := max(now, wake.UnixMilli())
		switch {
		case len(starts) > 0 && (!due || starts[0].start <= min(next, ends[0].end)):
			now, err = starts[0].start, r.add(starts[0])
			starts = starts[1:]
		case !due || ends[0].end < next:
			r.scheduler.Remove(ends[0].name)
			ends = ends[1:]
		default:
			now, err = next, cmp.Or(ctx.Err(), r.query(time.UnixMilli(next)))
		}
	}
	return r.sum(), err
}

// settled reports that no further query can change the result, or is wanted for a log.
func (r *run) settled() bool { return len(r.lags) == r.result.Readings && r.options.OnQuery == nil }

func (r *run) add(f *feed) error {
	start := time.UnixMilli(f.start)
	if start.Before(timetext.EarliestClock) {
		return errors.New("the trace starts before 1990, which the scheduler takes for a clock that is not set")
	}
	device := r.options.Devices[f.name]
	device.Name = f.name
	if r.result.Policy != config.PolicyAdaptive && r.options.Settings.Period == 0 && device.Period == 0 {
		device.Period = medianPeriod(r.trace[f.name])
	}
	if r.options.Settings.Since == (config.Since{}) {
		device.Since = time.UnixMilli(f.oldestAtStart())
	}
	return r.scheduler.Add(start, device, nil)
}

func (r *run) query(at time.Time) error {
	q := r.scheduler.Next(at)
	if q == nil {
		return nil
	}
	reply := schedule.Reply{Times: make(map[string][]int64, len(q.Devices))}
	counts := false
	from, to := q.Requested()
	r.times = r.times[:0]
	for _, name := range q.Devices {
		f, first := r.feeds[name], len(r.times)
		open := !f.done()
		r.times = f.answer(
			r.times, at.UnixMilli(), q.From.UnixMilli(), q.To.UnixMilli(),
			func(lag int64) { r.lags = append(r.lags, lag) },
		)
		reply.Times[name] = r.times[first:]
		if open {
			counts = true
			r.result.Rows += int64(len(f.between(from.UnixMilli(), to.UnixMilli())))
		}
	}
	if counts {
		r.result.Requests++
	}
	r.scheduler.Answer(q, reply)
	r.scheduler.Commit(q, at)
	if r.options.OnQuery == nil {
		return nil
	}
	return r.options.OnQuery(at, q)
}

func (r *run) sum() Result {
	result := r.result
	result.Lost = result.Readings - len(r.lags)
	if len(r.lags) == 0 {
		return result
	}
	slices.Sort(r.lags)
	for _, lag := range r.lags {
		result.MeanLag += float64(lag) / 1000 / float64(len(r.lags))
	}
	result.P95Lag = float64(r.lags[int64(len(r.lags))*95/100]) / 1000
	result.WorstLag = float64(r.lags[len(r.lags)-1]) / 1000
	return result
}
