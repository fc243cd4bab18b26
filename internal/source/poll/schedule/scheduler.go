// Package schedule decides which queries a source makes, and when.
//
// A Scheduler does no I/O and reads no clock: the time is passed in, queries
// come out, and their replies go back in. So serve and simulate run the same
// code. The policy says when a device's live query is due; the scheduler adds
// the windows, the history lane, priorities and the budget.
//
// No reading is lost as long as the State that Answer returns is never stored
// before the readings of that reply. Inside the package, times are Unix seconds.
package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/timetext"
	list "github.com/syncline/syncline/internal/source/device"
	"github.com/syncline/syncline/internal/source/poll/policy"
	"github.com/syncline/syncline/internal/source/poll/statecodec"
)

// An Entry is a device as its list has it.
type Entry = list.Entry

// Bounds says which ends of a window a source's request can express.
type Bounds int

// The kinds of request. Without any bounds there is no history to ask for.
const (
	FromAndTo Bounds = iota
	FromOnly
	NoBounds
)

// Options describe a source to its scheduler.
type Options struct {
	Settings config.Schedule
	// Zone is for times of day in since and in priorities that name no zone.
	Zone *time.Location
	// Batch is how many devices one request may name; zero means one.
	Batch  int
	Bounds Bounds
	// Rounding is how much longer a window may become when its ends are written as dates.
	Rounding time.Duration
	// Once asks each device for what is new, for its gaps and for its backlog,
	// and then for nothing more.
	Once bool
}

// Scheduler schedules the devices of one source. It is not safe for concurrent use.
type Scheduler struct {
	settings                 config.Schedule
	period, lookback, window float64
	overlap                  config.Span
	rounding                 float64
	// served is the longest window that the platform was found to serve, or zero for any.
	// trusted is the longest in which it is known to hide no reading.
	served, trusted float64
	accepted        Accepted
	mostRows        int
	batch           int
	bounds          Bounds
	once, adaptive  bool
	// rereads widens the overlap of a single run, which may be the only one for a
	// long time, so that it picks up recent corrections.
	rereads bool

	policy     policy.Policy
	platform   policy.Platform
	priorities priorities
	budget     budget
	download   download
	unpacked   policy.Device

	devices map[string]*device
	live    [len(config.Priorities)]queue
	history queue

	// clock is the time that was last passed in.
	clock             float64
	historyWaitsSince float64
	historyPaused     bool
	livesInARow       int
	livesInFlight     int
	staggered         int
	staggeredUntil    float64
}

// New returns a scheduler without devices. stored is what SourceState last
// returned, or nil.
func New(options Options, stored []byte) (*Scheduler, error) {
	settings := options.Settings.WithDefaults()
	if err := errors.Join(settings.Validate(), settings.CheckZone(options.Zone)); err != nil {
		return nil, err
	}
	s := &Scheduler{
		settings:          settings,
		period:            settings.Period.Std().Seconds(),
		lookback:          settings.Lookback.Std().Seconds(),
		window:            settings.Window.Std().Seconds(),
		overlap:           settings.Overlap,
		rounding:          options.Rounding.Seconds(),
		trusted:           math.Inf(1),
		batch:             max(1, options.Batch),
		bounds:            options.Bounds,
		rereads:           options.Once && options.Settings.Overlap.IsZero(),
		once:              options.Once,
		priorities:        priorities{rules: settings.Priorities, zone: options.Zone, until: policy.Never},
		budget:            budget{spentUntil: policy.Never},
		devices:           map[string]*device{},
		clock:             seconds(timetext.EarliestClock),
		historyWaitsSince: math.Inf(1),
	}
	s.SetBudgetShare(1)
	switch settings.Policy {
	case config.PolicySlots:
		periods := func(span config.Span) float64 { return span.Seconds(s.period) / s.period }
		s.policy = policy.Slots{
			T: periods(settings.T),
			X: periods(settings.X),
			M: periods(settings.M),
			N: periods(settings.N),
		}
	case config.PolicyFixed:
		s.policy = policy.Fixed{Interval: settings.Interval.Std().Seconds()}
	default:
		s.policy, s.adaptive = policy.NewAdaptive(&s.platform), true
	}
	if len(stored) > 0 {
		if err := statecodec.Decode(stored, s.fields); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// SourceState returns what the devices share: the platform's publishing delay
// and the budget spent. Losing it loses no reading.
func (s *Scheduler) SourceState() []byte {
	return statecodec.Encode(s.fields)
}

func (s *Scheduler) fields(c *statecodec.Codec) {
	s.platform.Fields(c)
	c.Time(&s.budget.spentUntil)
	c.Time(&s.clock)
}

// Add starts to schedule a device. stored is the Data of its last State, or
// nil, and must not change afterwards. For a device that is already known, it
// only updates the description.
func (s *Scheduler) Add(at time.Time, listed Entry, stored []byte) error {
	now := seconds(at)
	s.tick(now)
	priority, err := config.ListedPriority(listed.Columns)
	if err != nil {
		return fmt.Errorf("device %q: %w", listed.Name, err)
	}
	period, rules := cmp.Or(listed.Period.Seconds(), s.period), s.priorities.matching(listed)
	if d, known := s.devices[listed.Name]; known {
		if d.period != period || d.rules != rules || d.listed != priority {
			d.period, d.rules, d.listed = period, rules, priority
			s.plan(d, now)
		}
		return nil
	}

	d := &device{name: listed.Name, period: period, rules: rules, listed: priority, historyWaitsSince: now}
	d.state = state{learned: policy.NewDevice(), cursor: policy.Never, stride: firstStride}
	d.live = place{device: d, notBefore: policy.Never}
	d.history = d.live
	if len(stored) > 0 {
		if err := statecodec.Decode(stored, d.fields); err != nil {
			return fmt.Errorf("device %q: %w", d.name, err)
		}
	}
	s.devices[d.name] = d
	if !s.clockUnset() {
		s.begin(d, now)
		if !listed.Since.IsZero() {
			d.reachBack(seconds(listed.Since))
		}
	}
	s.plan(d, now)
	s.stagger(d, now)
	return nil
}

// Remove stops scheduling a device. The reply to a query in flight is ignored.
func (s *Scheduler) Remove(name string) {
	if d, ok := s.devices[name]; ok {
		d.live.leave()
		d.history.leave()
		delete(s.devices, name)
	}
}

// unpack returns what a device has learned, in a place that the next call reuses.
func (s *Scheduler) unpack(d *device) *policy.Device {
	d.learned.Unpack(&s.unpacked)
	return &s.unpacked
}

// begin sets where a device's history starts and what this run owes it.
func (s *Scheduler) begin(d *device, now float64) {
	since := s.since(now)
	if d.learned.Asked == policy.Never {
		d.origin = since
		// Devices sweep at different times, unless they share their requests.
		for i, sweep := range sweeps {
			d.swept[i] = now
			if s.batch == 1 {
				d.swept[i] = onTick(now - scatter(d.name)*sweep.every*s.lookback/2)
			}
		}
		return
	}
	d.reachBack(since)
	s.retryMissing(d)
	if s.once {
		for _, one := range d.gaps.open {
			s.postpone(d, one.span, span{now, now})
		}
	}
}

func (s *Scheduler) since(now float64) float64 {
	return min(now, seconds(s.settings.Since.At(instant(now), s.priorities.zone)))
}
