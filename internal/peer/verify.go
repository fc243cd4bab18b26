package peer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/store"
)

// Mismatch is the way in which two nodes differ on a record.
type Mismatch string

// The mismatches. A tombstone counts as a record.
const (
	OnlyHere  Mismatch = "only here"
	OnlyThere Mismatch = "only on the peer"
	Differs   Mismatch = "differs"
)

// A Difference is a record on which two nodes differ.
type Difference struct {
	Collection string   `json:"collection"`
	ID         string   `json:"id"`
	Mismatch   Mismatch `json:"mismatch"`
}

// A Verdict is the outcome of comparing two nodes.
type Verdict struct {
	Peer string `json:"peer"`
	// Equal says that everything selected was compared, and nothing differs.
	Equal       bool       `json:"equal"`
	Collections []Compared `json:"collections"`
	// Skipped says what could not be compared, and why.
	Skipped []string `json:"skipped,omitempty"`
	Traffic
}

// Compared counts one collection's records and differences.
type Compared struct {
	Name     string     `json:"name"`
	Prefixes auth.Scope `json:"prefixes"`
	// Records counts this node's, tombstones too.
	Records     int `json:"records"`
	Differences int `json:"differing"`
}

// Verify compares what the link covers, and passes each difference to found.
// It changes no record on either side.
func (l *Link) Verify(ctx context.Context, found func(Difference) error) (*Verdict, error) {
	if err := l.survey(ctx); err != nil {
		return nil, err
	}
	l.counts.compared.Store(0)
	verdict := &Verdict{
		Peer:        l.state.read().label(),
		Equal:       true,
		Collections: []Compared{},
		Skipped:     slices.Clone(l.denied),
	}
	for _, t := range l.tracks {
		if reason := l.stopped[t.name]; reason != "" {
			verdict.Skipped = append(verdict.Skipped, fmt.Sprintf("collection %q: %s", t.name, reason))
		}
		compared := Compared{Name: t.name, Prefixes: l.comparable(t.route)}
		if !compared.Prefixes.Covers(t.push) {
			verdict.Skipped = append(
				verdict.Skipped,
				fmt.Sprintf("token %q may not read all that it writes of collection %q", l.grant.Name, t.name),
			)
		}
		if compared.Prefixes.Empty() {
			continue
		}
		c := &comparison{link: l, collection: t.name, scope: compared.Prefixes, found: func(d Difference) error {
			compared.Differences++
			return found(d)
		}}
		records, err := c.run(ctx)
		if errors.Is(err, store.ErrDamaged) {
			verdict.Skipped = append(verdict.Skipped, fmt.Sprintf("collection %q: %v", t.name, err))
			continue
		} else if err != nil {
			return nil, fmt.Errorf("compare collection %q: %w", t.name, err)
		}
		compared.Records = records
		verdict.Collections = append(verdict.Collections, compared)
		verdict.Equal = verdict.Equal && compared.Differences == 0
	}
	verdict.Equal = verdict.Equal && len(verdict.Skipped) == 0
	_, verdict.Traffic = l.counts.take()
	return verdict, nil
}

// comparable returns the ids of a route that the token may read: sums give content away.
func (l *Link) comparable(r route) auth.Scope {
	return auth.NewScope(slices.Concat(r.pull, r.push)...).Intersect(l.grant.Readable(r.name))
}

// survey learns the peer's terms and collections, without moving records.
func (l *Link) survey(ctx context.Context) (err error) {
	for range maxReplans {
		err = l.persist(ctx, func() error {
			if err := l.plan(ctx); err != nil {
				return err
			}
			return l.exchange(ctx, &request{survey: true})
		})
		if !errors.Is(err, errReplan) {
			break
		}
	}
	return err
}

// Repair syncs, and then exchanges each record that still differs, in the
// directions that the link allows. Versions are merged as ever, so it loses none.
func (l *Link) Repair(ctx context.Context) (*Report, error) {
	return l.runOnce(ctx, func(ctx context.Context) error {
		err := l.converge(ctx)
		for i := 0; err == nil && i < len(l.tracks); i++ {
			err = l.repair(ctx, l.tracks[i].route)
		}
		return err
	})
}

func (l *Link) repair(ctx context.Context, r route) error {
	var send, fetch []string
	mend := func() error {
		t := l.track(r.name)
		if t == nil || len(send)+len(fetch) == 0 {
			return nil
		}
		t.outgoing.due, t.incoming.due, send, fetch = send, fetch, nil, nil
		return l.converge(ctx)
	}
	scope := l.comparable(r)
	if scope.Empty() {
		return nil
	}
	c := &comparison{link: l, collection: r.name, scope: scope, found: func(d Difference) error {
		if d.Mismatch != OnlyThere && r.push.Contains(d.ID) {
			send = append(send, d.ID)
		}
		if d.Mismatch != OnlyHere && r.pull.Contains(d.ID) {
			fetch = append(fetch, d.ID)
		}
		if len(send)+len(fetch) < wire.MaxBatchRecords {
			return nil
		}
		return mend()
	}}
	if _, err := c.run(ctx); err != nil {
		return err
	}
	return mend()
}
