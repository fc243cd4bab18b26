package peer

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// A loop is one half of a link's work.
type loop int

const (
	pulling loop = iota
	pushing
	loops
)

// busySave is how often a follower that moves records stores its last success.
const busySave = 10 * time.Second

// A journal keeps a link's profile, and logs its changes of health. A follower
// stores news at once and mere signs of life rarely; any other run, at its end.
type journal struct {
	store *store.Store
	log   *slog.Logger
	key   string

	mu      sync.Mutex
	profile profile
	faults  [loops]string
	// lineage is durable before it is sent. The peer has had it whole under the writer introduced.
	lineage    wire.Lineage
	introduced record.Writer
	// fresh is the skew seen in this run.
	fresh   feed.Skew
	news    bool
	savedAt time.Time
	// saveFailedAt is set while the store takes no writes, as on a full disk.
	saveFailedAt time.Time

	// Set while following.
	patience  time.Duration
	connected bool
	recovered func()
}

func openJournal(ctx context.Context, st *store.Store, settings Settings, log *slog.Logger) (*journal, error) {
	p, err := findProfile(ctx, st, settings)
	if err != nil {
		return nil, err
	}
	self, err := st.Get(ctx, peersCollection, selfRecord)
	return &journal{store: st, log: log, key: p.key, profile: p, lineage: lineageIn(self)}, err
}

func (j *journal) read() profile {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.profile
}

// follow starts a run that lasts. recovered is called when pulling works again.
func (j *journal) follow(patience time.Duration, recovered func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.patience, j.recovered = patience, recovered
}

func (j *journal) following() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.recovered != nil
}

func (j *journal) welcomed(welcome wire.Welcome) {
	j.mu.Lock()
	defer j.mu.Unlock()
	p, offset := &j.profile, feed.Offset(welcome.Clock, time.Now())
	if welcome.Grant != nil {
		p.Grant, p.Offered, j.news = welcome.Grant, nil, true
	}
	if (offset == 0) != (j.fresh.ClockSeconds == 0) {
		j.warn(feed.Skew{ClockSeconds: offset})
	}
	p.Remote, p.Skew.ClockSeconds, j.fresh.ClockSeconds = welcome.Identity, offset, offset
}

func (j *journal) offered(collections []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.profile.Offered, j.news = slices.Compact(slices.Sorted(slices.Values(slices.Concat(j.profile.Offered, collections)))), true
}

// confirmed records what the token denies, now that the peer has agreed to the terms.
func (j *journal) confirmed(denied []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !slices.Equal(denied, j.profile.Denied) || !j.connected {
		j.profile.Denied, j.news = denied, true
		if j.recovered != nil && len(denied) > 0 {
			j.log.Warn("not everything is synced", "reasons", denied)
		}
	}
}

func (j *journal) sawFuture(future *wire.Future) {
	if future == nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.fresh.Future == nil || future.ReceivedAt.Sub(j.fresh.Future.ReceivedAt) > time.Hour {
		j.warn(feed.Skew{Future: future})
		j.fresh.Future = future
	}
	j.profile.Skew.Future = future
}

func (j *journal) warn(skew feed.Skew) {
	if j.news = true; j.recovered != nil {
		for _, warning := range skew.Warnings() {
			j.log.Warn(warning)
		}
	}
}

func (j *journal) takeSkew() (skew feed.Skew) {
	j.mu.Lock()
	defer j.mu.Unlock()
	skew, j.fresh = j.fresh, feed.Skew{}
	return skew
}

func (j *journal) succeeded(ctx context.Context, which loop, movedRecords bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.recovered != nil && which == pulling && !j.connected {
		j.log.Info("following")
		if j.connected, j.news = true, true; j.faults[pulling] != "" {
			j.recovered()
		}
	}
	j.profile.LastSuccess = time.Now().UTC()
	j.setFault(which, "")
	if movedRecords {
		j.saveEvery(ctx, busySave)
	} else {
		j.saveEvery(ctx, idleSave)
	}
}

// cleared says that a loop has nothing left to fail at.
func (j *journal) cleared(ctx context.Context, which loop) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.faults[which] != "" {
		j.setFault(which, "")
		j.saveEvery(ctx, idleSave)
	}
}

func (j *journal) failed(ctx context.Context, which loop, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	fault, every := err.Error(), idleSave
	if !slices.Contains(j.faults[:], fault) {
		if every = time.Minute; j.recovered != nil {
			j.log.Warn("cannot sync", "error", fault)
		}
	}
	j.connected = j.connected && which != pulling
	j.profile.FailedAt = time.Now().UTC()
	j.setFault(which, fault)
	j.saveEvery(ctx, every)
}

func (j *journal) setFault(which loop, fault string) {
	j.faults[which] = fault
	fault = cmp.Or(j.faults[:]...)
	j.news = j.news || (fault == "") != (j.profile.Error == "")
	j.profile.Error = fault
}

func (j *journal) saveEvery(ctx context.Context, every time.Duration) {
	if j.recovered == nil || !j.news && time.Since(j.savedAt) < every || time.Since(j.saveFailedAt) < busySave {
		return
	}
	switch err := j.save(ctx); {
	case err == nil:
		j.saveFailedAt = time.Time{}
	case ctx.Err() == nil:
		if j.saveFailedAt.IsZero() {
			j.log.Warn("cannot record the link's state", "error", err)
		}
		j.saveFailedAt = time.Now()
	}
}

// close ends a run.
func (j *journal) close(ctx context.Context) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.recovered, j.connected, j.faults = nil, false, [loops]string{}
	return j.save(ctx)
}

func (j *journal) save(ctx context.Context) error {
	// A mistyped URL should leave no trace.
	if j.profile.Name == "" && j.profile.Grant == nil {
		return nil
	}
	if j.profile.FollowingUntil = (time.Time{}); j.connected {
		j.profile.FollowingUntil = time.Now().Add(idleSave + j.patience).UTC()
	}
	encoded, err := json.Marshal(j.profile)
	if err == nil {
		err = j.commit(ctx, encoded)
	}
	if err == nil {
		j.news, j.savedAt = false, time.Now()
	}
	return err
}

// commit extends the lineage and stores the profile, if one is given.
func (j *journal) commit(ctx context.Context, profile []byte) error {
	var extended wire.Lineage
	err := j.store.Update(ctx, peersCollection, func(tx *store.Tx) (err error) {
		if profile != nil {
			tx.SetCursor(profilePrefix+j.key, profile)
		}
		extended, err = extendLineage(tx)
		return err
	})
	if err == nil {
		j.lineage = extended
	}
	return err
}
