package gate

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/syncline/syncline/internal/store"
)

const (
	aloneLease  = "alone"
	writerLease = "writer/"
)

// Shared returns a shared back end behind its gate. Each side takes a lease and
// then looks for the other's, so of two that arrive together at most one gets in.
func Shared(backend store.SharedBackend) (store.SharedBackend, *Gate) {
	gate := &Gate{admit: func(ctx context.Context, alone bool) (store.Lease, error) {
		own, rivals, refusal := writerLease+rand.Text(), aloneLease, ErrShut
		if alone {
			own, rivals, refusal = aloneLease, "", errInUse
		}
		pass, err := backend.TakeLease(ctx, own, false)
		if errors.Is(err, store.ErrLeaseHeld) {
			return nil, ErrShut
		} else if err != nil {
			return nil, err
		}
		held, err := backend.Leased(ctx, rivals)
		if slices.ContainsFunc(held, func(name string) bool { return name != own }) {
			err = refusal
		}
		if err != nil {
			pass.Release()
			return nil, err
		}
		return pass, nil
	}}
	return shared{guarded{backend, gate}, backend}, gate
}

type shared struct {
	guarded
	leases store.SharedBackend
}

func (b shared) Leased(ctx context.Context, prefix string) ([]string, error) {
	return b.leases.Leased(ctx, prefix)
}

// Close leaves the gate first, since that takes a connection.
func (b shared) Close() error {
	b.gate.leave()
	return b.Backend.Close()
}
