package control

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/syncline/syncline/internal/store"
)

// Retired holds a source's retired devices by name.
type Retired map[string]Retirement

// A Retirement is what is remembered of a device that is no longer asked.
type Retirement struct {
	// Newest is when its newest reading was measured.
	Newest time.Time `json:"newest,omitzero"`
}

func (s Source) retiredPrefix() string { return s.Name + "/retired/" }

// Retired returns the devices that are not to be asked.
func (s Source) Retired(ctx context.Context) (Retired, error) {
	retired := Retired{}
	return retired, s.Store.View(ctx, collection, func(snap *store.Snapshot) error {
		for entry, err := range snap.Scan(store.Range{Prefix: s.retiredPrefix()}) {
			var retirement Retirement
			if err == nil && entry.Live() {
				err = json.Unmarshal(entry.Data(), &retirement)
				retired[entry.ID[len(s.retiredPrefix()):]] = retirement
			}
			if err != nil {
				return fmt.Errorf("read the retired devices of %q: %w", s.Name, err)
			}
		}
		return nil
	})
}

// Retire orders that a device be asked no more.
func (s Source) Retire(ctx context.Context, device string, retirement Retirement) error {
	data, err := json.Marshal(retirement)
	if err == nil {
		_, err = s.Store.Write(ctx, collection, store.Change{ID: s.retiredPrefix() + device, Data: data})
	}
	return err
}

// Reinstate undoes Retire.
func (s Source) Reinstate(ctx context.Context, device string) error {
	_, err := s.Store.Write(ctx, collection, store.Change{ID: s.retiredPrefix() + device})
	return err
}

// Watch tells of new orders, for this source or any other.
func (s Source) Watch() (*store.Watcher, error) { return s.Store.Watch(collection) }
