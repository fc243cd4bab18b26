package main

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/poll/schedule"
	"github.com/syncline/syncline/internal/source/poll/simulate"
	"github.com/syncline/syncline/internal/testkit/traces"
)

func init() {
	register("schedule", benchSchedule)
	register("policies", benchPolicies)
}

// benchSchedule runs a large fleet on a virtual clock. Its devices report every
// ten minutes, each on its own phase, and lose one reading in ten.
func benchSchedule(t *trial) error {
	const period, warmUp, measured = 10 * time.Minute, time.Hour, 30 * time.Minute
	devices, start := t.scaled(100_000), time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)
	before := liveHeap()
	s, err := schedule.New(schedule.Options{Settings: config.Schedule{Since: config.SinceAgo(12 * time.Hour)}}, nil)
	if err != nil {
		return err
	}
	for i := range devices {
		if err := s.Add(start, schedule.Entry{Name: fmt.Sprintf("device-%06d", i)}, nil); err != nil {
			return err
		}
	}
	reply := schedule.Reply{Times: map[string][]int64{}}
	var times []int64
	runUntil := func(end time.Time) (queries, stateBytes int) {
		for now, _ := s.Wake(); now.Before(end); now, _ = s.Wake() {
			q := s.Next(now)
			if q == nil {
				continue
			}
			clear(reply.Times)
			times = lossyReadings(times[:0], q, period)
			reply.Times[q.Devices[0]] = times
			queries, stateBytes = queries+1, stateBytes+len(s.Answer(q, reply)[0].Data)
			s.Commit(q, now)
		}
		return queries, stateBytes
	}
	runUntil(start.Add(warmUp))
	began := time.Now()
	queries, stateBytes := runUntil(start.Add(warmUp + measured))
	took, heap := time.Since(began), liveHeap()-before
	runtime.KeepAlive(s)

	note("queries", "%d for %d devices in %s, %s each", queries, devices, measured, took/time.Duration(queries))
	note("stored state of a device", "%d B", stateBytes/queries)
	atMost(
		"share of a core, for 100,000 devices", 100*took.Seconds()/measured.Seconds()*100_000/float64(devices), 5, "%",
	)
	atMost("memory a device", float64(heap)/float64(devices)/1000, 2, " KB")
	return nil
}

// lossyReadings appends what a query returns. Phase, losses and delays follow
// from the device's name, so that the platform needs no memory.
func lossyReadings(times []int64, q *schedule.Query, period time.Duration) []int64 {
	const golden = 0x9e3779b97f4a7c15
	var seed uint64
	for _, c := range []byte(q.Devices[0]) {
		seed = (seed + uint64(c)) * golden
	}
	phase := time.Duration(seed>>32%uint64(period/time.Second)) * time.Second
	for at := q.From.Add(-phase).Truncate(period).Add(phase); !at.After(q.To); at = at.Add(period) {
		luck := (seed ^ uint64(at.Unix())) * golden >> 32
		if delay := time.Duration(20+luck/10%50) * time.Second; luck%10 != 0 && !at.Before(q.From) &&
			!at.Add(delay).After(q.To) {
			times = append(times, at.UnixMilli())
		}
	}
	return times
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// benchPolicies compares adaptive with slots, which is told each device's true
// period, on generated traces.
func benchPolicies(t *trial) error {
	for _, character := range traces.Characters {
		trace := character.Generate(1, 3, time.Duration(t.scaled(1500))*character.Period)
		var results [2]simulate.Result
		for i, policy := range []config.Policy{config.PolicyAdaptive, config.PolicySlots} {
			var options simulate.Options
			options.Settings.Policy = policy
			var err error
			if results[i], err = simulate.Run(context.Background(), trace, options); err != nil {
				return err
			} else if results[i].Lost > 0 {
				return fmt.Errorf("%s lost %d readings of the trace %q", policy, results[i].Lost, character.Name)
			}
		}
		adaptive, slots := results[0], results[1]
		note(
			character.Name,
			"%.2fx fewer requests than slots, %.2fx fresher, %.1f rows a reading",
			float64(slots.Requests)/float64(adaptive.Requests),
			slots.MeanLag/adaptive.MeanLag,
			adaptive.RowsPerReading(),
		)
	}
	return nil
}
