// Package fetch turns one query of a source into as many requests as it takes
// to get every row, and to show that none is missing.
//
// A query's range is covered in pieces no longer than the platform serves
// (walk.go). Each request has margins (frame.go), its pages make an answer
// (answer.go), and an answer is checked before its range counts as fetched
// (check.go). What the checks show of the platform is kept (traits.go).
package fetch

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/template"
	"github.com/syncline/syncline/internal/outbound"
	"github.com/syncline/syncline/internal/source/decode"
	"github.com/syncline/syncline/internal/source/poll/grid"
)

// A Query asks for some devices' readings from one time to another, both
// included. A source without a device list has one device with no name.
type Query struct {
	Devices  []Device
	From, To time.Time
	// Grid is the devices', where it is known. The default has the source's period.
	Grid grid.Grid
	// Live is set if the next query starts from the newest reading that this one brings.
	Live bool
}

// A Page is the rows of one response, or a part of a large one.
type Page struct {
	decode.Batch
	// Closes is set when this page and those since the last that closed hold
	// every row of the instants in them. A later page may give an instant again.
	Closes bool
	// Last is set when the query is complete with this page.
	Last bool
	// Oldest is the time of the oldest reading in the response, if this is only a part of it.
	Oldest time.Time
}

// Options are what a Fetcher takes from its caller.
type Options struct {
	outbound.Options
	// Traits are what earlier fetchers have learned of the platform.
	Traits Traits
	// Columns, if set, gives what the device list says of a device.
	Columns func(device string) map[string]string
	// Trace, if set, is shown each request, with its secrets masked.
	Trace func(request string)
	// Further, if set, is called before each request of a query but the first,
	// and may block.
	Further func(context.Context) error
	// Retry, if set, says whether to repeat a request that failed in the middle
	// of a query, where starting over might never get further.
	Retry func(ctx context.Context, err error, failures int) bool
}

// ends says which ends of a window a source's requests name.
type ends struct{ from, to bool }

// A Fetcher queries one source. It is safe for concurrent use.
type Fetcher struct {
	name      string
	config    *config.Source
	client    *outbound.Client
	decoder   *decode.Decoder
	opts      Options
	blueprint blueprint
	pager     pager
	discovery *Fetcher // optional

	ends ends
	// coarsest is the coarser scale of the two ends, and unit the time between its marks.
	coarsest scale
	unit     time.Duration

	traits sharedTraits
}

// New returns the fetcher of the source called name. It makes no request.
func New(name string, cfg *config.Source, opts Options) (*Fetcher, error) {
	opts.MaxResponse = int64(cfg.MaxResponse)
	client, err := outbound.New(cfg.Connection(), opts.Options)
	if err != nil {
		return nil, err
	}
	f, err := newFetcher(name, cfg, client, opts)
	if err == nil && cfg.Devices.URL != "" {
		opts.Further, opts.Columns, opts.Traits = nil, nil, Traits{}
		f.discovery, err = newFetcher(name, cfg.Discovery(), client, opts)
	}
	return f, err
}

func newFetcher(name string, cfg *config.Source, client *outbound.Client, opts Options) (f *Fetcher, err error) {
	f = &Fetcher{
		name: name, config: cfg, client: client, opts: opts,
		traits: sharedTraits{traits: opts.Traits},
	}
	if f.decoder, err = decode.New(cfg.Decoding); err != nil {
		return nil, err
	}
	f.decoder = f.decoder.WithLimit(opts.MaxResponse)
	if opts.Columns != nil {
		f.decoder = f.decoder.WithColumns(opts.Columns)
	}
	if f.blueprint, err = newBlueprint(cfg, f.decoder.Zone()); err != nil {
		return nil, err
	}
	f.pager = newPager(cfg, f.blueprint.CompiledRequest, f.decoder)
	if cfg.HasHistory(f.blueprint.CompiledRequest) {
		f.ends = ends{f.blueprint.Uses(template.From), f.blueprint.Uses(template.To)}
	}
	f.coarsest = f.blueprint.coarsest()
	f.unit = f.coarsest.unit()
	return f, nil
}

// Discover gives emit every page of the source's discovery request.
func (f *Fetcher) Discover(ctx context.Context, emit func(Page) error) error {
	_, err := f.discovery.Fetch(ctx, Query{Devices: []Device{{}}}, emit)
	return err
}

// Close drops idle connections.
func (f *Fetcher) Close() { f.client.Close() }

// Traits returns what has been learned of the platform.
func (f *Fetcher) Traits() Traits { return f.traits.get() }

// Proven says that the history which lacked proof is being fetched again.
func (f *Fetcher) Proven() {
	f.traits.update(func(t *Traits) { t.Unproven, t.UnprovenEmpty = false, false })
}

// Rounding returns how much longer a request's window may become when its ends are
// written, or zero if they are written to the second.
func Rounding(request *config.CompiledRequest) time.Duration {
	if coarsest := (&blueprint{CompiledRequest: request}).coarsest(); coarsest.isCoarse() {
		return 2 * coarsest.unit()
	}
	return 0
}

// Fetch gives emit every page of a query, of any length, and returns how many
// requests it made. It returns nil only if the pages are shown to be whole. With
// nil or a *MissingError, the final page has Last set; after any other error, the
// pages given so far are true but incomplete.
func (f *Fetcher) Fetch(ctx context.Context, q Query, emit func(Page) error) (requests int, err error) {
	now := time.Now().Truncate(time.Millisecond)
	r := &run{
		Fetcher: f, ctx: ctx, query: q, emit: emit,
		framer:       framer{grid: q.Grid, scale: f.coarsest, live: q.Live, now: later(now, q.To)},
		inclusiveEnd: f.config.InclusiveEnd || f.Traits().InclusiveEnd,
	}
	r.grid.Period = cmp.Or(r.grid.Period, f.config.WithDefaults().Period.Std())
	if f.ends == (ends{}) {
		r.grid = grid.Grid{}
	}
	if err := r.cover(q.Devices, span{q.From, q.To}, true); err != nil {
		return r.requests, err
	}
	return r.requests, r.shortfall()
}

// A run is one query in progress.
type run struct {
	*Fetcher
	framer
	ctx          context.Context
	query        Query
	emit         func(Page) error
	inclusiveEnd bool
	requests     int
	missing      []Missing
	// cut holds the pages that may lack rows of their instants. They come after
	// the last page that closes, so that they replace nothing.
	cut []*reply
	// unclosed is set while pages have been emitted since the last that closed.
	unclosed bool
}

// emitReply emits the page that an answer holds, with the given marks.
func (r *run) emitReply(a *answer, page Page) error {
	got := r.withoutCutEdges(a.last, a.frame)
	a.last = nil
	if !page.Last || len(r.cut) == 0 {
		return r.emitParts(got, page)
	}
	page.Last = false
	if err := r.emitParts(got, page); err != nil {
		return err
	}
	return r.emitCut()
}

// emitParts gives the marks to a reply's last part. Since parts share no id, each
// closes if the reply does, unless earlier pages wait for rows that any part may have.
func (r *run) emitParts(got *reply, marks Page) error {
	alone := !r.unclosed
	r.unclosed = !marks.Closes
	return got.Parts(r.ctx, func(part decode.Batch, last bool) error {
		for _, unwanted := range got.unwanted {
			part.Readings = slices.DeleteFunc(part.Readings, unwanted)
		}
		return r.emit(Page{part, marks.Closes && (alone || last), marks.Last && last, got.Oldest()})
	})
}

// keepCut holds back the page of an answer that is known to lack rows.
func (r *run) keepCut(a *answer, last bool) error {
	if a.last != nil {
		r.cut = append(r.cut, r.withoutCutEdges(a.last, a.frame))
	}
	if !last {
		return nil
	}
	return r.emitCut()
}

func (r *run) emitCut() error {
	for _, got := range r.cut {
		if err := r.emitParts(got, Page{}); err != nil {
			return err
		}
	}
	return r.emit(Page{Last: true})
}
