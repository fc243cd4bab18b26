package keep

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/syncline/syncline/internal/store"
)

const (
	maxBallast = 4 << 20
	// ample is the free space above which no ballast is worth writing.
	ample = 1 << 30
	// reclaimEvery is how often a nearly full disk is searched for space, and
	// lockPatience how long that waits for any one collection.
	reclaimEvery = 10 * time.Second
	lockPatience = 2 * time.Second
)

// Watch logs when intake pauses and resumes, until ctx ends, and meanwhile frees
// what it can. The store does the pausing.
//
// The reserve binds no other program. So Watch keeps a file of ballast, which it
// gives up when the disk is too full even for pruning to commit.
func Watch(ctx context.Context, st *store.Store, ballast string, log *slog.Logger) error {
	var reclaimed time.Time
	for paused := false; ; {
		space := st.Space()
		reserve, refusal := space.Reserve(), space.Admit(0)
		switch {
		case refusal != nil && !paused:
			paused, reclaimed = true, time.Time{}
			log.Error("intake is paused: polling, pulls and writes wait for space; pruning, pushes, flows and sinks go on", "error", refusal)
		case paused && space.Free > reserve+reserve/16:
			paused = false
			log.Info("the disk has space again, and intake has resumed")
		}
		if space.Free < reserve/4 {
			_ = os.Remove(ballast) // it may be gone already
		} else if space.Free > 2*reserve && space.Free < ample {
			layBallast(ballast, min(reserve/4, maxBallast))
		}
		if refusal != nil && time.Since(reclaimed) >= reclaimEvery {
			reclaimed = time.Now()
			if err := reclaimAll(ctx, st); err != nil {
				log.Debug("cannot free space", "error", err)
			}
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

// layBallast writes what no file system can compress. Less than all is still of use.
func layBallast(path string, bytes int64) {
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		_, _ = io.CopyN(file, rand.Reader, bytes)
		_ = file.Close()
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
