// Package fetch turns one query of a source into as many requests as it takes
// to get every row, by paging or by splitting the window.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/expr"
	"github.com/syncline/syncline/internal/outbound"
	"github.com/syncline/syncline/internal/poll/decode"
	"github.com/syncline/syncline/internal/template"
)

// A Query asks for some devices' readings from one time to another, both
// included. A source without a device list has one device with no name.
type Query struct {
	Devices  []Device
	From, To time.Time
}

// A Page is the rows of one response.
type Page struct {
	decode.Batch
	sent decode.Sent
	// Closes is set when this page and those since the last that closed hold
	// every row of the instants in them. A later page may give an instant again.
	Closes bool
	// Last is set when the query is complete with this page.
	Last bool
}

// Options are what a Fetcher takes from its caller.
type Options struct {
	outbound.Options
	// Trace, if set, is shown each request, with its secrets masked.
	Trace func(request string)
	// Further, if set, is called before each request of a query but the first,
	// and may block.
	Further func(context.Context) error
	// Retry, if set, says whether to repeat a request that failed in the middle
	// of a query, where starting over might never get further.
	Retry func(ctx context.Context, err error, failures int) bool
}

// A Fetcher queries one source. It is safe for concurrent use.
type Fetcher struct {
	name      string
	client    *outbound.Client
	decoder   *decode.Decoder
	opts      Options
	blueprint blueprint
	step      time.Duration
	maxPages  int
	pager     pager
	discovery *Fetcher // optional
	suspicion suspicion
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
		opts.Further = nil
		f.discovery, err = newFetcher(name, cfg.Discovery(), client, opts)
	}
	return f, err
}

func newFetcher(name string, cfg *config.Source, client *outbound.Client, opts Options) (f *Fetcher, err error) {
	f = &Fetcher{name: name, client: client, opts: opts, maxPages: cfg.Paging.MaxPages}
	if f.decoder, err = decode.New(cfg.Decoding); err != nil {
		return nil, err
	}
	if f.blueprint, err = newBlueprint(cfg, f.decoder.Zone()); err != nil {
		return nil, err
	}
	f.step, f.pager = f.blueprint.step(), newPager(cfg, f.blueprint.CompiledRequest)
	return f, nil
}

// Discover gives emit every page of the source's discovery request.
func (f *Fetcher) Discover(ctx context.Context, emit func(Page) error) error {
	_, err := f.discovery.Fetch(ctx, Query{Devices: []Device{{}}}, emit)
	return err
}

// Close drops idle connections.
func (f *Fetcher) Close() { f.client.Close() }

// Uses reports whether the requests hold the named placeholder.
func (f *Fetcher) Uses(name string) bool { return f.blueprint.Uses(name) }

// Fetch gives emit every page of a query, and returns how many it asked for.
// Unless it fails, the final page has Last set; if it does fail, the pages
// given so far are true but incomplete.
func (f *Fetcher) Fetch(ctx context.Context, q Query, emit func(Page) error) (requests int, err error) {
	r := &run{Fetcher: f, ctx: ctx, emit: emit}
	err = r.window(q, true)
	return r.requests, err
}

// A run is one query in progress.
type run struct {
	*Fetcher
	ctx      context.Context
	emit     func(Page) error
	requests int
}

// A reply is one decoded response.
type reply struct {
	decode.Batch
	*outbound.Response
	doc  []byte
	sent decode.Sent
}

// window fetches all of q. With last set, it ends the query.
func (r *run) window(q Query, last bool) error {
	first, err := r.get(q, r.pager.start())
	if err != nil {
		return err
	}
	if r.pager.pages(first) {
		return r.page(q, first, last)
	}
	if !r.isFull(first) {
		return r.emit(Page{Batch: first.Batch, sent: first.sent, Closes: true, Last: last})
	}
	return r.complete(q, first, last)
}

func (r *run) get(q Query, at position) (*reply, error) {
	if r.requests++; r.requests > r.maxPages {
		return nil, fmt.Errorf("the query is not complete after %d requests: check paging, or raise paging.max_pages", r.maxPages)
	}
	req, err := r.blueprint.request(q, at)
	if err != nil {
		return nil, err
	}
	asked := cmp.Or(q.Devices[0].Name, r.name)
	var from time.Time
	if r.Uses(template.From) {
		from = q.From
	}
	var got reply
	req.Inspect = func(resp *outbound.Response) (err error) {
		got.Response = resp
		if got.doc, err = r.decoder.Parse(resp.Body, resp.Header.Get("Content-Type")); err != nil {
			return err
		}
		if err := r.refusal(r.ctx, got.doc); err != nil {
			return err
		}
		got.Batch, err = r.decoder.Rows(r.ctx, got.doc, asked, from)
		return err
	}
	if err := r.send(req); err != nil {
		if errors.Is(err, outbound.ErrTooLarge) {
			err = fmt.Errorf("%w: ask for less with window or paging, or raise max_response", err)
		}
		return nil, err
	}
	got.sent = r.decoder.Sent(r.ctx, got.doc, asked, got.Batch)
	return &got, r.ctx.Err()
}

func (r *run) send(req outbound.Request) error {
	for failures := 1; ; failures++ {
		if r.requests > 1 && r.opts.Further != nil {
			if err := r.opts.Further(r.ctx); err != nil {
				return err
			}
		}
		if r.opts.Trace != nil {
			r.opts.Trace(r.client.Describe(req))
		}
		_, err := r.client.Do(r.ctx, req)
		if err == nil || r.requests == 1 || r.opts.Retry == nil || !r.opts.Retry(r.ctx, err, failures) {
			return err
		}
		r.requests++
	}
}

// refusal applies the source's error expression. A text that it gives is the
// message; true stands for the response itself.
func (f *Fetcher) refusal(ctx context.Context, doc []byte) error {
	if f.blueprint.Error == nil || string(doc) == "null" {
		return nil
	}
	verdict, err := f.blueprint.Error.One(ctx, doc)
	if err != nil {
		// Many platforms send a bare list when all is well, and an object when not.
		if expr.KindOf(doc) == expr.Array && ctx.Err() == nil {
			return nil
		}
		return fmt.Errorf("error: %w", err)
	}
	switch string(verdict) {
	case "null", "false", `""`, "0", "[]", "{}":
		return nil
	case "true":
		verdict = doc
	}
	return &outbound.RefusalError{Message: string(verdict)}
}
