package peer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/store"
)

const (
	// maxFruitless is how many attempts in a row may fail without moving a record.
	maxFruitless = 4
	maxReplans   = 10
	// maxAcknowledgements ends a sync with a peer that is never out of new records.
	maxAcknowledgements = 2
)

var retries = job.Backoff{First: 50 * time.Millisecond, Last: time.Second}

// Sync exchanges what each side lacks, and tries again what was refused before.
// It outlasts a bad link for as long as it gains anything. The report is
// returned with an error too, and says how far it came.
func (l *Link) Sync(ctx context.Context) (*Report, error) { return l.runOnce(ctx, l.converge) }

// runOnce does the work of a run that is not following, and records how it has ended.
func (l *Link) runOnce(ctx context.Context, work func(context.Context) error) (*Report, error) {
	l.state.begin(ctx)
	l.retry()
	err := work(ctx)
	if err == nil {
		l.state.confirmed(l.denied)
	} else if ctx.Err() == nil {
		l.state.failed(pulling, err)
	}
	err = errors.Join(err, l.finish(ctx))
	return l.report(), err
}

// retry makes refused records and stopped collections due. No request may be in flight.
func (l *Link) retry() {
	clear(l.stopped)
	l.pace.limit(0)
	for _, t := range l.tracks {
		t.outgoing.retry()
		t.incoming.retry()
	}
}

// converge exchanges until neither side lacks anything, apart from stopped collections.
func (l *Link) converge(ctx context.Context) error {
	for acknowledgements, replans := 0, 0; ; {
		var arrivals int64
		err := l.persist(ctx, func() error {
			if err := l.plan(ctx); err != nil {
				return err
			}
			arrivals = l.counts.gains[pulling].Load()
			if refusal := l.store.Space().Admit(0); refusal != nil {
				return cmp.Or(l.drain(ctx, false), l.declinePull(ctx, refusal))
			}
			err := l.drain(ctx, true)
			for err == nil && slices.ContainsFunc(l.tracks, (*track).wants) {
				err = l.exchange(ctx, &request{pull: true})
			}
			return err
		})
		switch {
		case errors.Is(err, errReplan) && l.hasNewFault():
			// Each such plan stops another collection, so they come to an end.
		case errors.Is(err, errReplan) && replans < maxReplans:
			replans++
		case err != nil:
			return err
		case l.counts.gains[pulling].Load() == arrivals || acknowledgements >= maxAcknowledgements:
			l.state.keepStopped(maps.Clone(l.stopped))
			return nil
		default:
			acknowledgements++
		}
	}
}

// declinePull fetches nothing that could not be stored. It still learns the
// peer's terms, which the pushes that will free space depend on.
func (l *Link) declinePull(ctx context.Context, refusal error) error {
	return cmp.Or(l.exchange(ctx, &request{survey: true}), fmt.Errorf("pulling is paused: %w", refusal))
}

// wants reports whether records are due to be asked for by id.
func (t *track) wants() bool { return !t.pull.Empty() && len(t.incoming.due) > 0 }

// persist repeats work that a bad link has cut short.
func (l *Link) persist(ctx context.Context, work func() error) error {
	for fruitless := 0; ; {
		gains := l.counts.allGains()
		err := work()
		if err == nil || ctx.Err() != nil || errors.Is(err, errReplan) || !isTemporary(err) {
			return err
		}
		fruitless++
		if l.counts.allGains() > gains {
			fruitless = 0
		}
		if fruitless == maxFruitless {
			return err
		}
		l.log.Debug("trying again", "error", err)
		l.pace.shrink()
		if err := retries.Wait(ctx, 1+fruitless); err != nil {
			return err
		}
	}
}

// isTemporary reports whether the same request might do better a moment later.
func isTemporary(err error) bool {
	if status := statusOf(err); status != 0 && status < http.StatusInternalServerError {
		return slices.Contains(
			[]int{http.StatusRequestTimeout, http.StatusRequestEntityTooLarge, http.StatusTooManyRequests}, status,
		)
	}
	return !errors.Is(err, store.ErrDiskFull) && !errors.Is(err, auth.ErrUntrusted) &&
		!errors.Is(err, wire.ErrForeign) &&
		!errors.Is(err, wire.ErrVersion)
}
