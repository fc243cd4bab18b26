package job

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// retrySave is how long a Saver leaves alone a store that takes no writes, as on a full disk.
const retrySave = 5 * time.Second

// A Saver stores what a crash may harmlessly lose, such as a job's health, as seldom
// as its changes allow. So an idle node spares its flash, and many changes share a commit.
type Saver struct {
	ctx  context.Context
	stop context.CancelFunc
	log  *slog.Logger
	save func(context.Context) error

	// saving keeps saves in order. It is no mutex, so that the wait for a save that hangs can end.
	saving  chan struct{}
	failing bool

	mu    sync.Mutex
	timer *time.Timer
	due   time.Time // zero if nothing waits
	// notBefore is when a store that has failed is next tried.
	notBefore time.Time
}

// NewSaver returns a saver that calls save, never twice at once, until ctx ends. Save must
// store all that has changed, and keep it for the next call if it fails.
func NewSaver(ctx context.Context, log *slog.Logger, save func(context.Context) error) *Saver {
	ctx, stop := context.WithCancel(ctx)
	s := &Saver{ctx: ctx, stop: stop, log: log, save: save, saving: make(chan struct{}, 1)}
	s.timer = time.AfterFunc(time.Hour, s.saveDue)
	s.timer.Stop()
	return s
}

// Within says that something has changed, which is to be stored within d, or
// with the next try if the store is failing. It does not block.
func (s *Saver) Within(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	d = max(d, time.Until(s.notBefore))
	due := time.Now().Add(d)
	if !s.due.IsZero() && !due.Before(s.due) {
		return
	}
	s.due = due
	if d > 0 {
		s.timer.Reset(d)
	} else {
		// On a virtual clock, timers that are due at once crash the race detector (go.dev/issue/78156).
		go s.saveDue()
	}
}

// Flush returns once all that has changed is durable. It writes nothing if nothing has.
func (s *Saver) Flush(ctx context.Context) error {
	select {
	case s.saving <- struct{}{}:
		defer func() { <-s.saving }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	s.mu.Lock()
	idle := s.due.IsZero()
	s.due, s.notBefore = time.Time{}, time.Time{}
	s.timer.Stop()
	s.mu.Unlock()
	if idle {
		return nil
	}
	err := s.save(ctx)
	if err != nil {
		s.retryLater()
	}
	if err != nil && !s.failing && ctx.Err() == nil {
		s.log.Warn("cannot record its state", "error", err)
	}
	s.failing = err != nil
	return err
}

func (s *Saver) retryLater() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notBefore = time.Now().Add(retrySave)
	s.due = s.notBefore
	s.timer.Reset(retrySave)
}

// Close stores what has changed, even if the job's context has ended, and saves no more.
func (s *Saver) Close() error {
	const grace = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), grace)
	defer cancel()
	defer s.timer.Stop()
	defer s.stop()
	return s.Flush(ctx)
}

func (s *Saver) saveDue() {
	if s.ctx.Err() == nil {
		_ = s.Flush(s.ctx) // It is logged, and tried again.
	}
}
