package peer

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/syncline/syncline/internal/job"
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

// How long a success may stay in memory alone, if it moved records and if it did not.
const (
	busySave = 10 * time.Second
	idleSave = 15 * time.Minute
)

// A linkState keeps a link's profile, and logs its changes of health. While the link
// follows, it stores news at once and signs of life rarely. Other runs store at their end.
type linkState struct {
	store *store.Store
	log   *slog.Logger
	key   string

	mu      sync.Mutex
	profile profile
	faults  [loops]error
	// lineage is durable before it is sent. introduced is the writer under which the peer has had it whole.
	lineage    wire.Lineage
	introduced record.Writer
	// skew is what this run has seen.
	skew feed.Skew

	// These are set only while the link follows.
	saver     *job.Saver
	patience  time.Duration
	connected bool
	recovered func()
}

func openState(ctx context.Context, st *store.Store, settings Settings, log *slog.Logger) (*linkState, error) {
	p, err := findProfile(ctx, st, settings)
	if err != nil {
		return nil, err
	}
	self, err := st.Get(ctx, peersCollection, selfRecord)
	return &linkState{store: st, log: log, key: p.key, profile: p, lineage: lineageIn(self)}, err
}

func (s *linkState) read() profile {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.profile
}

// follow starts a run that lasts. recovered is called when pulling works again.
func (s *linkState) follow(ctx context.Context, patience time.Duration, recovered func()) {
	s.saver, s.patience, s.recovered = job.NewSaver(ctx, s.log, s.save), patience, recovered
}

func (s *linkState) following() bool { return s.saver != nil }

// warn logs only while the link follows, since other runs return a report.
func (s *linkState) warn(message string, args ...any) {
	if s.following() {
		s.log.Warn(message, args...)
	}
}

func (s *linkState) saveWithin(d time.Duration) {
	if s.following() {
		s.saver.Within(d)
	}
}

func (s *linkState) welcomed(welcome wire.Welcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, offset := &s.profile, feed.Offset(welcome.Clock, time.Now())
	if welcome.Grant != nil {
		p.Grant, p.Offered = welcome.Grant, nil
		s.saveWithin(0)
	}
	if (offset == 0) != (s.skew.ClockSeconds == 0) {
		s.skewChanged(feed.Skew{ClockSeconds: offset})
	}
	p.Remote, p.Skew.ClockSeconds, s.skew.ClockSeconds = welcome.Identity, offset, offset
}

func (s *linkState) offered(collections []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.profile.Offered = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.profile.Offered, collections))))
	s.saveWithin(0)
}

// confirmed records what the token denies, now that the peer has agreed to the terms.
func (s *linkState) confirmed(denied []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(denied, s.profile.Denied) || !s.connected {
		s.profile.Denied = denied
		s.saveWithin(0)
		if len(denied) > 0 {
			s.warn("not everything is synced", "reasons", denied)
		}
	}
	s.succeed(pulling, idleSave)
}

// stopped records why a collection is left out. The record stays until keepStopped drops it.
func (s *linkState) stopped(collection string, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if reason := job.Brief(cause); reason != s.profile.Stopped[collection] {
		reasons := map[string]string{}
		maps.Copy(reasons, s.profile.Stopped)
		reasons[collection] = reason
		s.profile.Stopped = reasons
		s.saveWithin(0)
		s.warn("a collection is not synced", "collection", collection, "error", reason)
	}
}

// keepStopped replaces the stopped collections, once all others have been synced to their end.
func (s *linkState) keepStopped(reasons map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !maps.Equal(reasons, s.profile.Stopped) {
		s.profile.Stopped = reasons
		s.saveWithin(0)
	}
}

func (s *linkState) sawFuture(future *wire.Future) {
	if future == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.skew.Future == nil || future.ReceivedAt.Sub(s.skew.Future.ReceivedAt) > time.Hour {
		s.skewChanged(feed.Skew{Future: future})
		s.skew.Future = future
	}
	s.profile.Skew.Future = future
}

func (s *linkState) skewChanged(skew feed.Skew) {
	s.saveWithin(0)
	for _, warning := range skew.Warnings() {
		s.warn(warning)
	}
}

func (s *linkState) succeeded(which loop, saveWithin time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.succeed(which, saveWithin)
}

func (s *linkState) succeed(which loop, saveWithin time.Duration) {
	if s.following() && which == pulling && !s.connected {
		s.log.Info("following")
		s.connected, saveWithin = true, 0
		if s.faults[pulling] != nil {
			s.recovered()
		}
	}
	s.profile.LastSuccess = time.Now().UTC()
	s.dropFault(which)
	s.saveWithin(saveWithin)
}

// drained says that the push loop has nothing left to fail at.
func (s *linkState) drained() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.faults[pushing] != nil {
		s.dropFault(pushing)
	}
}

// dropFault leaves the link failing for as long as its other loop is.
func (s *linkState) dropFault(which loop) {
	s.faults[which] = nil
	if other := cmp.Or(s.faults[:]...); other != nil {
		s.profile.LastError = job.Brief(other)
	} else if s.profile.IsFailing() {
		s.profile.FailingSince = time.Time{}
		s.saveWithin(0)
	}
}

func (s *linkState) failed(which loop, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.profile.IsFailing() {
		s.saveWithin(0)
	}
	if !slices.ContainsFunc(
		s.faults[:], func(known error) bool { return known != nil && known.Error() == err.Error() },
	) {
		s.warn("cannot sync", "error", err)
		s.saveWithin(time.Minute)
	}
	s.faults[which] = err
	s.connected = s.connected && which != pulling
	s.profile.Fail(time.Now(), err)
	s.saveWithin(idleSave)
}

// close ends a run. No request may be in flight.
func (s *linkState) close(ctx context.Context) error {
	s.mu.Lock()
	saver := s.saver
	s.saver, s.connected, s.faults = nil, false, [loops]error{}
	s.mu.Unlock()
	if saver == nil {
		return s.save(ctx)
	}
	saver.Within(idleSave)
	return saver.Close()
}

func (s *linkState) save(ctx context.Context) error {
	s.mu.Lock()
	p := s.profile
	p.FollowingUntil = time.Time{}
	if s.connected {
		p.FollowingUntil = time.Now().Add(idleSave + s.patience).UTC()
	}
	s.mu.Unlock()
	// A mistyped URL should leave no trace.
	if p.Name == "" && p.Grant == nil {
		return nil
	}
	return s.commit(ctx, func(tx *store.Tx) error { return job.Save(tx, profilePrefix+s.key, p) })
}
