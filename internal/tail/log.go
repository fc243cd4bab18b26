package tail

import (
	"context"
	"slices"
	"sync"

	"github.com/syncline/syncline/internal/store"
)

// maxPass bounds the entries of one read, and so how far behind a waiter may
// join before it is sent to catch up by itself.
const maxPass = 10_000

type waiter struct {
	*Interest
	wake chan<- error
	// listed says that the waiter is in the index, and that nothing up to the
	// log's position concerns it. done says that it has been woken or has left.
	listed, done bool
}

// A log follows one collection.
type log struct {
	users  int // guarded by the Tailer
	joined chan struct{}
	stop   func()

	mu       sync.Mutex
	position store.Position
	joining  []*waiter
	index    index
}

type change struct {
	id   string
	seq  int64
	from uint64
}

func startLog(st *store.Store, collection string) *log {
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	l := &log{joined: make(chan struct{}, 1), index: newIndex()}
	l.stop = func() {
		cancel()
		<-stopped
	}
	go func() {
		defer close(stopped)
		for ctx.Err() == nil {
			l.fail(l.follow(ctx, st, collection))
			select {
			case <-l.joined:
			case <-ctx.Done():
			}
		}
	}()
	return l
}

func (l *log) follow(ctx context.Context, st *store.Store, collection string) error {
	commits, err := st.Watch(collection)
	if err != nil {
		return err
	}
	defer commits.Close()
	for {
		// Those who join later may have read further than the snapshot goes.
		l.mu.Lock()
		joining := slices.Clone(l.joining)
		l.mu.Unlock()
		err := st.View(ctx, collection, func(snap *store.Snapshot) error { return l.pass(snap, joining) })
		if err != nil {
			return err
		}
		if l.position.Seq < l.position.Head {
			continue
		}
		select {
		case <-commits.C:
		case <-l.joined:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// pass takes in the joining waiters and tells all of them what is new.
func (l *log) pass(snap *store.Snapshot, joining []*waiter) error {
	after, through, err := l.plan(snap, joining)
	if err != nil {
		return err
	}
	var changes []change
	for entry, err := range snap.Log(after, "") {
		if err != nil {
			return err
		}
		if entry.Seq > through {
			break
		}
		changes = append(changes, change{entry.ID, entry.Seq, entry.From})
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range joining {
		if w.listed = !w.done; w.listed {
			l.index.add(w)
		}
	}
	l.joining = slices.DeleteFunc(l.joining, func(w *waiter) bool { return w.listed || w.done })
	for _, c := range changes {
		for _, w := range l.index.lookUp(c.id) {
			if !w.done && c.seq > w.After.Seq && (w.Skip == 0 || c.from != w.Skip) {
				w.After = snap.At(c.seq - 1)
				l.release(w, nil)
			}
		}
	}
	l.position = snap.At(through)
	return nil
}

// plan returns the part of the log to read, and wakes those whom reading it
// would not serve.
func (l *log) plan(snap *store.Snapshot, joining []*waiter) (after, through int64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	unbroken, err := snap.Knows(l.position)
	if err != nil {
		return 0, 0, err
	}
	if !unbroken {
		l.releaseListed(nil)
	}
	head := snap.Head().Seq
	after = l.position.Seq
	if l.index.empty() {
		after = head
	}
	through = min(head, after+maxPass)
	for _, w := range joining {
		if w.done {
			continue
		}
		known, err := snap.Knows(w.After)
		if err != nil {
			return 0, 0, err
		}
		if known && w.After.Seq >= through-maxPass {
			after = min(after, w.After.Seq)
		} else {
			l.release(w, nil)
		}
	}
	return after, through, nil
}

func (l *log) add(w *waiter) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.joining = append(l.joining, w)
	select {
	case l.joined <- struct{}{}:
	default:
	}
}

// remove gives the waiter's Interest back to its owner.
func (l *log) remove(w *waiter) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unlist(w)
}

func (l *log) unlist(w *waiter) {
	if w.listed {
		if l.position.Seq > w.After.Seq {
			w.After = l.position
		}
		l.index.remove(w)
	}
	w.listed, w.done = false, true
}

func (l *log) release(w *waiter, err error) {
	if w.done {
		return
	}
	l.unlist(w)
	select {
	case w.wake <- err:
	default:
	}
}

func (l *log) releaseListed(err error) {
	for _, w := range l.index.all() {
		l.release(w, err)
	}
	l.position = store.Position{}
}

func (l *log) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.releaseListed(err)
	for _, w := range l.joining {
		l.release(w, err)
	}
	l.joining = nil
}
