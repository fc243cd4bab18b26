package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/job"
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
	// cursor names the caller's state.
	cursor string
	// agreed says that the caller planned by the token's present grant.
	agreed bool
	topics []*topic
	// storing stores one batch at a time.
	storing errgroup.Group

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

	err = x.storeBatches(ctx, in)
	return cmp.Or(x.storing.Wait(), err)
}

func (x *exchange) storeBatches(ctx context.Context, in *wire.Reader) error {
	var previous *topic
	for records := 0; ; {
		frame, err := in.Next(wire.MaxFrame)
		if err != nil || frame.Kind == wire.KindEnd {
			return fromCaller(err)
		}
		if !x.agreed && frame.Kind == wire.KindBatch {
			continue
		}
		p, err := x.admit(ctx, frame, previous)
		if err != nil {
			return err
		}
		previous = p.topic
		records += len(p.Records) + len(p.Refused)
		err = x.storing.Wait()
		if err == nil && records > wire.MaxRequestRecords {
			err = fmt.Errorf("%w: a request may hold %d records", wire.ErrTooLarge, wire.MaxRequestRecords)
		}
		if err != nil {
			p.release()
			return err
		}
		x.storing.Go(func() error {
			defer p.release()
			return x.store(ctx, p)
		})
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
	x.agreed = x.hello.Terms == wire.Terms(x.grant)
	if !x.agreed {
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
			t.reader = feed.Reader{
				After:  t.told,
				Filter: feed.Filter{Scope: scope, Skip: append(t.Pull.Skip, feed.Live(x.hello.Tag))},
			}
		}
		x.topics = append(x.topics, t)
	}
	return nil
}

func (x *exchange) topic(collection string) *topic {
	at, found := slices.BinarySearchFunc(
		x.topics, collection, func(t *topic, name string) int { return cmp.Compare(t.Collection, name) },
	)
	if !found {
		return nil
	}
	return x.topics[at]
}

// A push is a batch that is ready to be stored.
type push struct {
	feed.Screened
	topic *topic
	// release gives up the batch's room in the queue of its collection.
	release func()
}

// admit decodes a batch and takes room for it in the queue of its collection. While it
// waits for one collection, which may be locked, it takes no room from any other.
func (x *exchange) admit(ctx context.Context, frame wire.Frame, previous *topic) (push, error) {
	weight := int64(min(frame.Size, maxUnpacked))
	p, err := x.decode(ctx, frame, weight)
	if err != nil {
		return p, err
	}
	queue := x.hub.queue(p.topic.Collection)
	if previous != nil && previous != p.topic || !queue.TryAcquire(weight) {
		// The batch waits as it came, compressed, and is decoded again.
		if err := x.storing.Wait(); err != nil {
			return push{}, err
		}
		if err := queue.Acquire(ctx, weight); err != nil {
			return push{}, err
		}
		p, err = x.decode(ctx, frame, weight)
	}
	p.release = func() { queue.Release(weight) }
	if err != nil {
		p.release()
	}
	return p, err
}

func (x *exchange) decode(ctx context.Context, frame wire.Frame, weight int64) (push, error) {
	if err := x.hub.decoding.Acquire(ctx, weight); err != nil {
		return push{}, err
	}
	defer x.hub.decoding.Release(weight)
	batch, err := frame.Batch()
	if err != nil {
		return push{}, err
	}
	t, writable := x.topic(batch.Collection), x.grant.Writable(batch.Collection)
	if t == nil || len(batch.Records) == 0 {
		return push{}, fmt.Errorf(
			"%w: a batch is empty, or of a collection that the hello does not name", wire.ErrMalformed,
		)
	}
	if writable.Empty() {
		return push{}, rest.Errorf(
			http.StatusForbidden, "token %q may not write collection %q", x.grant.Name, t.Collection,
		)
	}
	return push{Screened: feed.Screen(batch, writable, x.hub.Store.Rules(t.Collection), time.Now()), topic: t}, nil
}

// store takes one commit and no other read, since the transaction does the checks.
func (x *exchange) store(ctx context.Context, p push) error {
	t := p.topic
	if t.ended() {
		return nil // The caller sends all of the topic again.
	}
	ids := make([]string, len(p.Records))
	for i := range ids {
		ids[i] = p.Records[i].ID
	}
	err := x.hub.Store.UpdateRecords(ctx, t.Collection, ids, func(tx *store.Tx) error {
		t.pruned = tx.Pruned()
		if err := t.check(tx, tx.Head()); err != nil {
			return err
		}
		changed, err := feed.Merge(tx, x.hello.Tag, p.Records, &t.reader.After)
		t.result.Changed += changed
		t.result.Stored = new(tx.Head())
		return err
	})
	if err != nil {
		return x.endTopic(ctx, t, err)
	}
	t.result.Refused = append(t.result.Refused, p.Refused...)
	if p.Future != nil {
		t.result.Future = p.Future
		x.note(func(v *edgeState) { v.Skew.Future = p.Future })
	}
	return nil
}

// endTopic puts a failure of the store into the topic's result, if it concerns
// that collection alone. Otherwise it returns the failure.
func (x *exchange) endTopic(ctx context.Context, t *topic, err error) error {
	switch {
	case errors.Is(err, job.ErrSetBack):
		t.result.Lost = true
	case feed.IsCollectionFault(ctx, err):
		x.hub.Log.Error("cannot sync a collection", "collection", t.Collection, "token", x.grant.Name, "error", err)
		t.result = wire.Result{Collection: t.Collection, Failed: true}
	default:
		return err
	}
	x.over = true
	return nil
}

// ended reports whether the exchange can do no more for the topic.
func (t *topic) ended() bool { return t.result.Lost || t.result.Failed }

// check fails with job.ErrSetBack unless the log still has all that the caller
// has seen of it, and all that this exchange has stored.
func (t *topic) check(log job.Log, head store.Position) error {
	if t.result.Stored != nil {
		return job.CheckPositions(log, *t.result.Stored)
	}
	if t.checked {
		return nil
	}
	if err := cmp.Or(job.CheckPositions(log, t.Seen...), job.CheckPositions(log, t.told)); err != nil {
		return err
	}
	t.checked = true
	for _, seen := range t.Seen {
		if seen.Epoch != head.Epoch {
			t.result.Checked = head
		}
	}
	return nil
}
