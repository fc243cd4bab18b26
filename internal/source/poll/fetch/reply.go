package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/outbound"
	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/source/decode"
)

// A reply is one decoded response.
type reply struct {
	decode.Contents
	// Response is nil for a status that means no data. Its body has become doc.
	*outbound.Response
	doc *decode.Document
	// rows counts them as the platform sent them. times holds those that can be
	// read, in Unix milliseconds and in the platform's order, and extent their range.
	rows   int
	times  []int64
	extent span
	// unwanted picks the readings that are not to be emitted.
	unwanted []func(reading.Reading) bool
}

// get makes one request.
func (r *run) get(devices []Device, window span, at position) (*reply, error) {
	r.requests++
	if r.requests > r.config.Paging.MaxPages {
		return nil, fmt.Errorf(
			"the query is not complete after %d requests: check paging, or raise paging.max_pages",
			r.config.Paging.MaxPages,
		)
	}
	req, err := r.blueprint.render(request{devices, window, at, r.inclusiveEnd})
	if err != nil {
		return nil, err
	}
	asked := cmp.Or(devices[0].Name, r.name)
	var from time.Time
	if r.ends.from {
		from = window.from
	}
	var got reply
	req.Inspect = func(resp *outbound.Response) error {
		got = reply{Response: resp}
		if slices.Contains(r.config.Empty, resp.Status) {
			got = reply{}
			return nil
		}
		err := r.read(&got, asked, from)
		if resp.Status == http.StatusAccepted && (err != nil || got.Len() == 0) {
			return notReady(resp)
		}
		return err
	}
	err = r.send(req, at.page < r.pager.firstPage)
	if status, ok := errors.AsType[*outbound.StatusError](err); ok && slices.Contains(r.config.Empty, status.Status) {
		return &reply{}, nil
	} else if errors.Is(err, outbound.ErrTooLarge) {
		return nil, fmt.Errorf("%w: ask for less with window or paging, or raise max_response", err)
	} else if err != nil {
		return nil, err
	}
	if got.Response != nil {
		got.Body = nil
		got.count(got.Sent(r.ctx))
	}
	return &got, r.ctx.Err()
}

func (r *run) read(got *reply, asked string, from time.Time) (err error) {
	if got.doc, err = r.decoder.Open(got.Body, got.Header.Get("Content-Type")); err != nil {
		return err
	}
	if err := r.refusal(r.ctx, got.doc); err != nil {
		return err
	}
	got.Contents, err = r.decoder.Read(r.ctx, got.doc, asked, from)
	return err
}

func (got *reply) count(sent decode.Sent) {
	got.rows, got.times = sent.Rows, sent.Times
	if len(got.times) > 0 {
		got.extent = span{time.UnixMilli(slices.Min(got.times)), time.UnixMilli(slices.Max(got.times))}
	}
}

// appendNames appends a hash of each reading's id.
func (got *reply) appendNames(ctx context.Context, names []uint64) ([]uint64, error) {
	names = slices.Grow(names, got.Len())
	err := got.Each(ctx, func(rows decode.Batch) {
		for i := range rows.Readings {
			names = append(names, decode.IDOf(&rows.Readings[i]))
		}
	})
	return names, err
}

// notReady is the error for a 202 without rows: the platform is still working on the answer.
func notReady(resp *outbound.Response) error {
	const pause = 2 * time.Second
	return &outbound.StatusError{
		Host: resp.URL.Host, Status: resp.Status, RetryAfter: cmp.Or(resp.RetryAfter(), pause),
		Excerpt: "its answer is not ready",
	}
}

// send repeats a request that fails in the middle of a query, unless it is only
// a guess. It also repeats one whose answer is being prepared.
func (r *run) send(req outbound.Request, guess bool) error {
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
		if err == nil || r.opts.Retry == nil || guess && refusesPage(err) {
			return err
		}
		status, _ := errors.AsType[*outbound.StatusError](err)
		if status != nil && slices.Contains(r.config.Empty, status.Status) {
			return err
		}
		preparing := status != nil && status.Status == http.StatusAccepted
		if r.requests == 1 && !preparing || !r.opts.Retry(r.ctx, err, failures) {
			return err
		}
		r.requests++
	}
}

// refusal applies the source's error expression. A text that it gives is the
// message; true stands for the response itself.
func (f *Fetcher) refusal(ctx context.Context, whole *decode.Document) error {
	if f.blueprint.Error == nil || string(whole.Start()) == "null" {
		return nil
	}
	var verdict []byte
	doc, err := whole.For(f.blueprint.Error)
	if err == nil {
		verdict, err = f.decoder.Bound(f.blueprint.Error).One(ctx, doc)
	}
	if err != nil {
		// Many platforms send a bare list when all is well, and an object when not.
		if jq.KindOf(doc) == jq.Array && ctx.Err() == nil && !errors.Is(err, jq.ErrTooLarge) {
			return nil
		}
		return fmt.Errorf("error: %w", f.decoder.Explain(err))
	}
	switch string(verdict) {
	case "null", "false", `""`, "0", "[]", "{}":
		return nil
	case "true":
		verdict = doc
	}
	return &outbound.RefusalError{Message: string(verdict)}
}
