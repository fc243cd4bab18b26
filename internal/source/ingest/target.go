// Package ingest stores a source's rows as records, whoever has brought them.
//
// The distinct rows that a query returns for one instant (a device, a time and
// a key) replace what was stored for it. So a corrected row stays one reading,
// and rows that share an instant are all kept. Storing a page again changes nothing.
package ingest

import (
	"context"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/source/mapping"
	"github.com/syncline/syncline/internal/store"
)

// A Target is where a source's readings go.
type Target struct {
	Store *store.Store
	// Name is the source's.
	Name       string
	Collection string
	Prefix     string
	// Neighbours are the prefixes of the other sources of the collection.
	Neighbours reading.Neighbours
	// Mapping is the configured one. History is set if the platform can be asked for the past.
	Mapping mapping.Mapping
	History bool
	// Reader is set by Open. Batches must then be decoded with its Decoding.
	Reader *mapping.Reader

	settings *config.Source
	// mapped is when Mapping came into force.
	mapped time.Time
}

// NewTarget returns the target of the source called name, which cfg must have. It does no I/O.
func NewTarget(cfg *config.Config, name string, st *store.Store) Target {
	settings, _ := cfg.Sources.Get(name)
	t := Target{Store: st, Name: name, settings: &settings}
	t.Collection, t.Prefix = settings.Place(name, cfg.Node)
	t.Mapping = mapping.Of(settings.Decoding, t.Prefix)
	for other, settings := range cfg.Sources.All() {
		if collection, prefix := settings.Place(other, cfg.Node); other != name && collection == t.Collection {
			t.Neighbours = append(t.Neighbours, prefix)
		}
	}
	return t
}

// Open puts the configured mapping in force, unless this is a dry run, and readies the target
// to store rows under it. columns gives what the device list says of a device.
func (t *Target) Open(
	ctx context.Context, columns func(device string) map[string]string, dryRun bool,
) (ledger *mapping.Ledger, err error) {
	if dryRun {
		ledger, err = t.ReadLedger(ctx)
	} else {
		ledger, err = t.Book().Adopt(ctx, t.settings.Reach())
	}
	if err != nil {
		return nil, err
	}
	t.mapped = ledger.Changed
	t.Reader, err = mapping.NewReader(t.settings.Decoding, ledger, columns)
	return ledger, err
}

// ReadLedger returns the source's mappings as Open would leave them, and stores nothing.
func (t Target) ReadLedger(ctx context.Context) (ledger *mapping.Ledger, err error) {
	err = t.Store.View(ctx, t.Collection, func(snap *store.Snapshot) (err error) {
		ledger, err = t.Book().Read(snap)
		return err
	})
	return ledger, err
}

// Cursor returns the full name of one of the source's cursors.
func (t Target) Cursor(name string) string { return "poll/" + t.Name + "/" + name }
