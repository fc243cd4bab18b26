package poll

import (
	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/ingest"
	"github.com/syncline/syncline/internal/store"
)

// NotePruned tells the sources that write to a collection what tx is pruning from it.
func NotePruned(cfg *config.Config, collection string, tx *store.Tx, entries []store.Entry) error {
	for name, settings := range cfg.Sources.All() {
		target := ingest.Target{Name: name}
		if target.Collection, target.Prefix = settings.Destination(name, cfg.Node); target.Collection != collection {
			continue
		}
		if err := target.NotePruned(tx, entries, settings.Reach()); err != nil {
			return err
		}
	}
	return nil
}
