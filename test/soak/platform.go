//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"time"

	"github.com/syncline/syncline/internal/demo/sim"
)

const (
	period   = 250 * time.Millisecond
	rowLimit = 40
	// mostLate stays well within the sources' lookback, even while a clock is wrong.
	mostLate = 5 * time.Second
	lookback = 20 * time.Second
)

// Only the erratic devices have late or corrected readings.
var erratic, punctual = sim.Names("erratic-", 4), sim.Names("punctual-", 4)

// A platform publishes the readings of one edge's devices, and remembers them.
type platform struct {
	*sim.Platform
	server *httptest.Server
	edge   string
	random *rand.Rand
	// While these are set, readings appear late, appear twice, or first appear
	// as a draft that is corrected later.
	late, repeated, drafts atomic.Bool

	published []reading
	pending   []correction
}

type reading struct {
	device string
	time   time.Time
	level  int
}

type correction struct {
	due time.Time
	row sim.Row
}

// newPlatform caps its responses: with links to further pages, or else silently.
func newPlatform(edge string, seed uint64, paged bool) *platform {
	p := &platform{
		Platform: sim.New(sim.Config{Limit: rowLimit, Paged: paged}),
		edge:     edge,
		random:   rand.New(rand.NewPCG(seed, 0)),
	}
	p.server = httptest.NewServer(p.Platform)
	return p
}

// publish reports until ctx ends, and returns once every correction is made.
func (p *platform) publish(ctx context.Context) {
	for ctx.Err() == nil || len(p.pending) > 0 {
		// A ticker that was held up can tick twice in a millisecond, and two readings would share an id.
		time.Sleep(period)
		now := time.Now().Truncate(time.Millisecond)
		for ; len(p.pending) > 0 && p.pending[0].due.Before(now); p.pending = p.pending[1:] {
			p.Correct(p.pending[0].row)
		}
		if ctx.Err() == nil {
			for _, device := range slices.Concat(erratic, punctual) {
				p.report(device, now)
			}
		}
	}
}

func (p *platform) report(device string, now time.Time) {
	level, struck := p.random.IntN(1000), p.random.IntN(2) == 0 && slices.Contains(erratic, device)
	delay := time.Duration(p.random.Int64N(int64(mostLate)))
	p.published = append(p.published, reading{device, now, level})
	row := sim.Row{Device: device, Time: now, Fields: fmt.Sprintf(`"level":%d`, level)}
	switch {
	case struck && p.drafts.Load():
		p.pending = append(p.pending, correction{now.Add(mostLate / 2), row})
		row.Fields = `"level":null`
	case struck && p.late.Load():
		row.Available = now.Add(delay)
	}
	p.Publish(row)
	if p.repeated.Load() && row.Fields != `"level":null` {
		row.Available = now.Add(delay)
		p.Publish(row)
	}
}
