package control

import (
	"context"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

// Retired holds a source's retired devices by name.
type Retired map[string]Retirement

// A Retirement is what is remembered of a device that is no longer asked.
type Retirement struct {
	// Newest is when its newest reading was measured.
	Newest time.Time `json:"newest,omitzero"`
}

func (s Source) retirements() job.Orders[Retired] {
	return job.Orders[Retired]{Store: s.Store, Collection: collection, ID: s.Name + "/retired"}
}

// Retired returns the devices that are not to be asked.
func (s Source) Retired(ctx context.Context) (Retired, error) { return s.retirements().Read(ctx) }

// Retire orders that a device be asked no more or, with nil, that it be asked again.
func (s Source) Retire(ctx context.Context, device string, retirement *Retirement) error {
	return s.retirements().Give(ctx, func(_ *store.Tx, all *Retired) error {
		if *all == nil {
			*all = Retired{}
		}
		delete(*all, device)
		if retirement != nil {
			(*all)[device] = *retirement
		}
		return nil
	})
}
