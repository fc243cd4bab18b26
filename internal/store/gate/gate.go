// Package gate keeps a restore or a migration apart from every process that
// writes to the same store. A process enters with its first write or lease, and
// leaves when it closes the store or dies. Reading needs no entry.
package gate

import (
	"context"
	"errors"
	"sync"

	"github.com/syncline/syncline/internal/store"
)

var (
	// ErrShut refuses a process while another has the store to itself.
	ErrShut = errors.New("a restore or a migration is at work on this node's store: try again when it has ended")

	errInUse = errors.New("serve or another command is at work on this node's store: stop it first")
)

// Gate is one process's way into a store.
type Gate struct {
	// admit fails, instead of waiting, if another process is in the way.
	admit func(ctx context.Context, alone bool) (store.Lease, error)

	mu    sync.Mutex
	pass  store.Lease
	alone bool
}

// Enter admits this process beside other writers, unless it is in already.
func (g *Gate) Enter(ctx context.Context) error {
	g.mu.Lock()
	entered, alone := g.entered(), g.alone
	g.mu.Unlock()
	if entered {
		return nil
	}
	// The mutex is not held here, or callers would wait out each other's timeouts.
	pass, err := g.admit(ctx, alone)
	if err != nil {
		return err
	}
	g.mu.Lock()
	entered = g.entered()
	if !entered {
		g.pass = pass
	}
	g.mu.Unlock()
	if entered {
		pass.Release()
	}
	return nil
}

// EnterAlone keeps every other writer out until the store is closed, or fails if
// one is in. It must come before this process's first write.
func (g *Gate) EnterAlone(ctx context.Context) error {
	g.mu.Lock()
	g.alone = true
	g.mu.Unlock()
	return g.Enter(ctx)
}

// entered needs g.mu.
func (g *Gate) entered() bool {
	if g.pass == nil {
		return false
	}
	select {
	case <-g.pass.Lost():
		return false
	default:
		return true
	}
}

func (g *Gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.pass != nil {
		g.pass.Release()
		g.pass = nil
	}
}

// guarded is a back end that is written only through its gate.
type guarded struct {
	store.Backend
	gate *Gate
}

func (b guarded) Write(ctx context.Context, collection string, fn func(store.Writer) error) error {
	if err := b.gate.Enter(ctx); err != nil {
		return err
	}
	return b.Backend.Write(ctx, collection, fn)
}

func (b guarded) TakeLease(ctx context.Context, name string, wait bool) (store.Lease, error) {
	if err := b.gate.Enter(ctx); err != nil {
		return nil, err
	}
	return b.Backend.TakeLease(ctx, name, wait)
}
