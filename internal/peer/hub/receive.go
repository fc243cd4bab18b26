package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/store"
)

// An exchange is one request and its reply.
type exchange struct {
	hub   *Hub
	grant auth.Grant
	hello wire.Hello
	// cursor names the caller's visit.
	cursor string
	// agreed says that the caller planned by the token's present grant.
	agreed bool
	topics []*topic

	out http.ResponseWriter
	// over says that the caller has reason to ask again, so the reply must not wait.
	over bool
}

// A topic is the state of one collection in an exchange.
type topic struct {
	wire.Topic
	result  wire.Result
	checked bool
	// reader is how far the pull has come, and told how far the caller knows it has.
	reader feed.Reader
	told   store.Position
	// idle says that the pull was at the end of the log when it was checked.
	idle   bool
	pruned store.Pruned
	// delivered says that records were sent, which the caller has yet to acknowledge.
	delivered bool
}

// receive reads the request and stores its batches, each while it decodes the next.
func (x *exchange) receive(ctx context.Context, r *rest.Request) error {
	in, err := wire.NewReader(r.Body)
	if err != nil {
		return fromCaller(err)
	}
	if err := x.greet(in); err != nil {
		return err
	}
	x.arrive(r.RemoteAddr)
	x.notePlan()

	storing := make(chan error, 1)
	storing <- nil
	for records := 0; ; {
		p, err := x.unpack(ctx, in)
		err = cmp.Or(<-storing, err)
		if records += p.count; err == nil && records > wire.MaxRequestRecords {
			err = fmt.Errorf("%w: a request may hold %d records", wire.ErrTooLarge, wire.MaxRequestRecords)
		}
		if err != nil || p.topic == nil {
			x.hub.unpacked.Release(p.weight)
			return err
		}
		go func() {
			defer x.hub.unpacked.Release(p.weight)
			storing <- x.store(ctx, p)
		}()
	}
}

func (x *exchange) greet(in *wire.Reader) error {
	frame, err := in.Next(wire.MaxHello)
	if err != nil {
		return fromCaller(err)
	}
	if err := cmp.Or(frame.Decode(&x.hello), x.hello.Check()); err != nil {
		return err
	}
	if x.agreed = x.hello.Terms == wire.Terms(x.grant); !x.agreed {
		return nil
	}
	slices.SortFunc(x.hello.Topics, func(a, b wire.Topic) int { return cmp.Compare(a.Collection, b.Collection) })
	for _, asked := range x.hello.Topics {
		t := &topic{Topic: asked, result: wire.Result{Collection: asked.Collection}}
		scope := x.grant.Readable(t.Collection)
		if scope.Empty() && (t.Pull != nil || x.grant.Writable(t.Collection).Empty()) {
			return rest.Errorf(http.StatusForbidden, "token %q may not read collection %q", x.grant.Name, t.Collection)
		}
		if t.Pull != nil {
			if len(t.Pull.Prefixes) > 0 {
				scope = scope.Intersect(auth.NewScope(t.Pull.Prefixes...))
			}
			t.told = t.Pull.After
			t.reader = feed.Reader{After: t.told, Filter: feed.Filter{Scope: scope, Skip: append(t.Pull.Skip, feed.Live(x.hello.Tag))}}
		}
		x.topics = append(x.topics, t)
	}
	return nil
}

func (x *exchange) topic(collection string) *topic {
	at, found := slices.BinarySearchFunc(x.topics, collection, func(t *topic, name string) int { return cmp.Compare(t.Collection, name) })
	if !found {
		return nil
	}
	return x.topics[at]
}

// A push is a batch that is ready to be stored. Its weight is held of Hub.unpacked.
type push struct {
	feed.Screened
	topic  *topic
	count  int
	weight int64
}

// unpack returns the next batch, or a push without a topic at the request's end.
func (x *exchange) unpack(ctx context.Context, in *wire.Reader) (p push, err error) {
	frame, err := in.Next(wire.MaxFrame)
	for err == nil && !x.agreed && frame.Kind == wire.KindBatch {
		frame, err = in.Next(wire.MaxFrame)
	}
	if err != nil || frame.Kind == wire.KindEnd {
		return p, fromCaller(err)
	}
	weight := int64(min(frame.Size, maxUnpacked))
	if err := x.hub.unpacked.Acquire(ctx, weight); err != nil {
		return p, err
	}
	p.weight = weight
	batch, err := frame.Batch()
	if err != nil {
		return p, err
	}
	if p.topic = x.topic(batch.Collection); p.topic == nil || len(batch.Records) == 0 {
		return p, fmt.Errorf("%w: a batch is empty, or of a collection that the hello does not name", wire.ErrMalformed)
	}
	p.count = len(batch.Records)
	p.Screened = feed.Screen(batch, x.grant.Writable(batch.Collection), x.hub.Store.Rules(batch.Collection), time.Now())
	return p, nil
}

// store takes one commit and no other read, since the transaction does the checks.
func (x *exchange) store(ctx context.Context, p push) error {
	t := p.topic
	if x.grant.Writable(t.Collection).Empty() {
		return rest.Errorf(http.StatusForbidden, "token %q may not write collection %q", x.grant.Name, t.Collection)
	}
	ids := make([]string, len(p.Records))
	for i := range ids {
		ids[i] = p.Records[i].ID
	}
	err := x.hub.Store.UpdateRecords(ctx, t.Collection, ids, func(tx *store.Tx) error {
		t.pruned = tx.Pruned()
		if err := t.check(tx); err != nil {
			return err
		}
		changed, err := feed.Merge(tx, x.hello.Tag, p.Records, &t.reader.After)
		t.result.Changed += changed
		t.result.Stored = new(tx.Head())
		return err
	})
	if errors.Is(err, feed.ErrLost) {
		t.result.Lost = true
		return nil
	}
	t.result.Refused = append(t.result.Refused, p.Refused...)
	if p.Future != nil {
		t.result.Future = p.Future
		x.note(func(v *visit) { v.Skew.Future = p.Future })
	}
	return err
}

// check fails with feed.ErrLost unless the log still holds all that the caller
// has seen of it, and all that this exchange has stored.
func (t *topic) check(log feed.Log) error {
	if t.result.Stored != nil {
		return feed.Verify(log, *t.result.Stored)
	}
	if t.checked {
		return nil
	}
	if err := cmp.Or(feed.Verify(log, t.Seen...), feed.Verify(log, t.told)); err != nil {
		return err
	}
	t.checked = true
	for _, seen := range t.Seen {
		if head := log.Head(); seen.Epoch != head.Epoch {
			t.result.Checked = head
		}
	}
	return nil
}
