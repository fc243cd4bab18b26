package sink

import (
	"context"
	"crypto/rand"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

// maxUnsaved is how far a sink reads past other ids' changes before it commits
// a position with nothing to deliver.
const maxUnsaved = 10_000

// page is a stretch of the log, encoded.
type page struct {
	messages []Message
	end      store.Position
	// more is set if the page ends before the log does.
	more bool
}

// catchUp delivers until it has reached the end of the log.
func (r *runner) catchUp(ctx context.Context) error {
	// The next page is read while the destination works on this one.
	var ahead func() (page, error)
	discard := func() {
		if ahead != nil {
			_, _ = ahead() // The page will be read again.
			ahead = nil
		}
	}
	defer discard()
	for {
		st, err := r.load(ctx)
		if err != nil {
			return err
		}
		o := st.orders
		r.ordersSeen = o.count()
		if st.aside.IsFull() && !o.pending(&st.state) {
			return errAsideFull
		}
		if r.session == nil || o.pending(&r.state) {
			discard()
			if err := r.carryOut(ctx, o); err != nil {
				return err
			}
		}
		if ahead == nil {
			ahead = r.readAhead(ctx, r.read, r.state.Until)
		}
		current, err := ahead()
		ahead = nil
		if err != nil {
			return err
		}
		if current.more {
			ahead = r.readAhead(ctx, current.end, 0)
		}
		if err := r.deliver(ctx, current); err != nil || !current.more {
			return err
		}
	}
}

// carryOut connects if need be, and carries out the orders.
func (r *runner) carryOut(ctx context.Context, o orders) error {
	if r.session == nil || o.Replay != r.at.Replay {
		if err := r.connect(ctx, o); err != nil {
			return err
		}
	}
	if o.Retry == r.state.Retry {
		return nil
	}
	return r.retry(ctx, o)
}

// connect opens a session and finds where to go on from.
func (r *runner) connect(ctx context.Context, o orders) error {
	foreign, err := r.resume(ctx, o, false)
	if err == nil && foreign {
		// The checkpoint may be that of a twin, copied from the same files and
		// still at work. A stream of our own leaves it alone.
		r.log.Warn("the store was restored or copied, so everything is delivered again")
		_, err = r.resume(ctx, o, true)
	}
	if err != nil {
		return err
	}
	r.read = r.at.Position
	r.asideIDs, err = r.aside.IDs(ctx, math.MaxInt)
	if saved := r.state.Checkpoint; err != nil ||
		saved.Position == r.at.Position && saved.Replay == r.at.Replay && saved.Scope == r.at.Scope {
		return err
	}
	return r.commit(ctx, &outcome{}, nil)
}

func (r *runner) resume(ctx context.Context, o orders, newStream bool) (foreign bool, err error) {
	r.disconnect()
	// The write also keeps a process that has lost the lease from connecting.
	err = r.edit(ctx, func(_ *store.Tx, st *state) error {
		if st.Stream == "" || newStream {
			st.Stream, st.Checkpoint = strings.ToLower(rand.Text()[:14]), checkpoint{}
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	session, err := r.destination.Open(ctx, r.state.Stream)
	if err != nil {
		return false, err
	}
	r.session = session
	stored := r.state.Checkpoint
	if keeper, ok := session.(Transactional); ok {
		kept, err := job.Decode[checkpoint]("checkpoint", []byte(keeper.Checkpoint()))
		if err != nil {
			return false, err
		}
		// The destination's checkpoint counts, unless it passed refusals that a restored store lacks.
		if kept.Refusals <= r.state.Refusals {
			stored = kept
		}
	}
	err = r.store.View(ctx, r.Collection, func(snap *store.Snapshot) error {
		r.at, foreign, err = r.effective(snap, stored, o)
		return err
	})
	return foreign, err
}

func (r *runner) farBehind(end store.Position) bool { return end.Seq-r.at.Position.Seq >= maxUnsaved }

// readAhead starts readPage, and returns a function that waits for it.
func (r *runner) readAhead(ctx context.Context, from store.Position, until int64) func() (page, error) {
	limit := r.limit
	read := sync.OnceValues(func() (page, error) { return r.readPage(ctx, from, limit, until) })
	go read() //nolint:errcheck // The caller gets the result.
	return read
}

// readPage reads up to limit records. If until lies ahead, it stops there.
func (s *Sink) readPage(ctx context.Context, from store.Position, limit int, until int64) (p page, err error) {
	var entries []store.Entry
	err = s.store.View(ctx, s.Collection, func(snap *store.Snapshot) error {
		entries = slices.Grow(entries, int(max(0, min(int64(limit), snap.Head().Seq-from.Seq))))
		size := 0
		p.end, err = job.ReadLog(snap, from, s.Prefix, func(entry *store.Entry) bool {
			p.more = len(entries) == limit || size >= s.BatchBytes || from.Seq < until && until < entry.Seq
			if !p.more {
				entries = append(entries, *entry)
				size += len(entry.Data())
			}
			return !p.more
		})
		return err
	})
	if err != nil {
		return page{}, err
	}
	p.messages, err = s.encode(ctx, entries)
	if len(p.messages) < len(entries) {
		p.end.Seq, p.more = entries[len(p.messages)].Seq-1, true
	}
	return p, err
}
