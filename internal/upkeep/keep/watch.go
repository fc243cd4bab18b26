package keep

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

const (
	// reclaimEvery is how often a nearly full disk is searched for space, and
	// lockPatience how long that waits for any one collection.
	reclaimEvery = 10 * time.Second
	lockPatience = 2 * time.Second
)

// Watch logs when intake pauses and resumes, until ctx ends, and meanwhile frees
// what it can. The store does the pausing. It calls tend before each look.
func Watch(ctx context.Context, st *store.Store, tend func(), log *slog.Logger) error {
	var reclaimed time.Time
	for paused := false; ; {
		tend()
		space := st.Space()
		reserve, refusal := space.Reserve(), space.Admit(0)
		switch {
		case refusal != nil && !paused:
			paused, reclaimed = true, time.Time{}
			log.Error(
				"intake is paused: polling, pulls and writes wait for space; pruning, pushes, flows and sinks go on",
				"error", refusal,
			)
		case paused && space.Free > reserve+reserve/16:
			paused = false
			log.Info("the disk has space again, and intake has resumed")
		}
		if refusal != nil && time.Since(reclaimed) >= reclaimEvery {
			reclaimed = time.Now()
			if err := reclaimAll(ctx, st); err != nil {
				log.Debug("cannot free space", "error", err)
			}
		}
		if err := job.Sleep(ctx, every); err != nil {
			return err
		}
	}
}

func reclaimAll(ctx context.Context, st *store.Store) error {
	names, err := st.AllCollections(ctx)
	for _, name := range names {
		brief, cancel := context.WithTimeout(ctx, lockPatience)
		err = errors.Join(err, st.Reclaim(brief, name))
		cancel()
	}
	return err
}
