// Package sim is a simulated vendor platform: an http.Handler whose devices
// report on a schedule, with the habits that real platforms have (publishing
// delays, silent caps, expiring tokens). The demo, tests and benchmarks poll it.
//
//	GET  /devices                   {"code":0,"data":[{"id":"dam-1"}]}
//	GET  /devices/{id}/readings     {"code":0,"data":[{"station":"dam-1","ts":"...","level":1.5}]}
//	GET  /readings?devices=a,b      the same for several devices, or for all
//	POST /login                     {"code":0,"token":"..."} for {"password":"..."}
//
// Readings take start and end (RFC 3339, both included) and, when paged, one
// of page (from 1), offset and cursor.
package sim

import (
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// Config describes a platform. The zero value has no devices and no limits.
type Config struct {
	// Devices report on their own, once every Period, each on its own phase.
	Devices []string
	// Period is the time between a device's readings. With none, the platform
	// holds only the rows given to Publish.
	Period time.Duration
	// Start and End bound the generated readings. A zero Start is the moment of
	// New, and with a zero End they go on for ever.
	Start, End time.Time
	// Delay is how long after it was measured a generated reading appears.
	Delay time.Duration
	// Limit caps the rows of a response, silently unless Paged is set.
	Limit int
	// Paged adds "next" (a link) and "cursor" to a response that has more rows.
	Paged bool
	// NewestFirst reverses the order of rows.
	NewestFirst bool
	// Password makes every request need a bearer token from /login. A stale
	// token is reported as {"code":401} in a response with status 200.
	Password string
}

// A Row is one reading on the platform.
type Row struct {
	Device string
	Time   time.Time
	// Fields are the row's JSON members besides station and ts, such as
	// `"level":1.5`. When empty, plausible ones are generated.
	Fields string
	// Available is when the row appears; at once if zero.
	Available time.Time
}

// A Fault sees a request before the platform does, and reports whether it has
// dealt with it.
type Fault func(http.ResponseWriter, *http.Request) bool

// A Platform is safe for concurrent use.
type Platform struct {
	cfg              Config
	mux              *http.ServeMux
	requests, logins atomic.Int64

	mu        sync.RWMutex
	devices   []string
	generated map[string]bool
	published map[string][]Row
	fault     Fault
	session   int
}

// New returns a platform, to be served with net/http or httptest.
func New(cfg Config) *Platform {
	if cfg.Start.IsZero() {
		cfg.Start = time.Now()
	}
	p := &Platform{
		cfg:       cfg,
		devices:   slices.Clone(cfg.Devices),
		generated: make(map[string]bool, len(cfg.Devices)),
		published: map[string][]Row{},
	}
	for _, id := range cfg.Devices {
		p.generated[id] = true
	}
	p.route()
	return p
}

// Names returns n device ids: prefix1, prefix2 and so on.
func Names(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = prefix + strconv.Itoa(i+1)
	}
	return names
}

// Publish adds rows, and any device that is new.
func (p *Platform) Publish(rows ...Row) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, row := range rows {
		if !p.knows(row.Device) {
			p.devices = append(p.devices, row.Device)
		}
		p.published[row.Device] = append(p.published[row.Device], row)
	}
}

// Correct publishes row in place of those published for its device and time.
func (p *Platform) Correct(row Row) {
	p.mu.Lock()
	defer p.mu.Unlock()
	kept := slices.DeleteFunc(p.published[row.Device], func(old Row) bool { return old.Time.Equal(row.Time) })
	p.published[row.Device] = append(kept, row)
}

// SetFault puts fault in front of the platform; nil removes it.
func (p *Platform) SetFault(fault Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = fault
}

// ExpireTokens makes every token issued so far stale.
func (p *Platform) ExpireTokens() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.session++
}

// Requests counts the requests received, those that a fault took included.
func (p *Platform) Requests() int { return int(p.requests.Load()) }

// Logins counts the tokens issued.
func (p *Platform) Logins() int { return int(p.logins.Load()) }

// Devices lists every device, in the order of its arrival.
func (p *Platform) Devices() []string {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return slices.Clone(p.devices)
}

// Rows returns, oldest first, what the platform shows by now of a device from
// one time to another, both included. A zero time is no bound.
func (p *Platform) Rows(device string, from, to time.Time) []Row {
	p.mu.RLock()
	defer p.mu.RUnlock()
	now := time.Now()
	var rows []Row
	if p.generated[device] {
		rows = p.generate(device, from, to, now)
	}
	generated := len(rows)
	for _, row := range p.published[device] {
		if !row.Available.After(now) && !row.Time.Before(from) && (to.IsZero() || !row.Time.After(to)) {
			rows = append(rows, row)
		}
	}
	if len(rows) > generated {
		sortByTime(rows)
	}
	return rows
}

// knows needs p.mu.
func (p *Platform) knows(device string) bool {
	return p.generated[device] || p.published[device] != nil
}

func sortByTime(rows []Row) {
	slices.SortStableFunc(rows, func(a, b Row) int { return a.Time.Compare(b.Time) })
}
