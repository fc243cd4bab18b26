package peer

import (
	"context"
	"time"

	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/store"
)

// maxListed bounds the refusals that a status names, of each peer.
const maxListed = 100

// Status is the state of the link to one peer.
type Status struct {
	// Name is the peer's in the configuration, or else its URL.
	Name       string `json:"name"`
	URL        string `json:"url"`
	Configured bool   `json:"configured"`
	Node       string `json:"node,omitempty"`
	Version    string `json:"version,omitempty"`
	Following  bool   `json:"following"`
	// LastSuccess is zero for a peer that has never been reached.
	LastSuccess time.Time `json:"lastSuccess,omitzero"`
	// Error is why the latest attempt failed, if it did.
	Error    string    `json:"error,omitempty"`
	FailedAt time.Time `json:"failedAt,omitzero"`
	Denied   []string  `json:"denied,omitempty"`
	Skew     feed.Skew `json:"skew,omitzero"`
	// Backlog sums that of the collections, which are those that are pushed.
	feed.Backlog
	Collections []Pushed `json:"collections"`
	// Refused counts the records that are set aside, and Refusals names the first.
	Refused  int       `json:"refused"`
	Refusals []Refusal `json:"refusals,omitempty"`
}

// Pushed is how far a peer has taken one collection.
type Pushed struct {
	Name string `json:"name"`
	// Acknowledged is the position up to which the peer has stored or refused all that it is due.
	Acknowledged store.Position `json:"acknowledged"`
	feed.Backlog
	Withheld feed.Withheld `json:"withheld,omitzero"`
}

// Statuses reports on the configured peers, and on any other that this node
// has synced with. It reads only what is stored, so any process may call it.
func Statuses(ctx context.Context, st *store.Store, configured []Settings, now time.Time) ([]Status, error) {
	profiles, err := knownProfiles(ctx, st, configured)
	if err != nil {
		return nil, err
	}
	local, err := st.Collections(ctx)
	if err != nil {
		return nil, err
	}
	statuses := []Status{}
	for i, p := range profiles {
		status := Status{
			Name: p.label(), URL: p.URL, Configured: i < len(configured), Node: p.Remote.Node, Version: p.Remote.Software,
			Following: now.Before(p.FollowingUntil), LastSuccess: p.LastSuccess, Error: p.Error, Denied: p.Denied,
			Skew: p.Skew.At(now), Collections: []Pushed{},
		}
		if p.Error != "" {
			status.FailedAt = p.FailedAt
		}
		routes, _ := p.Selection.routes(p.terms(), local)
		for _, r := range routes {
			if err := status.add(ctx, st, p.key, r); err != nil {
				return nil, err
			}
		}
		statuses = append(statuses, status)
	}
	return statuses, nil
}

func (s *Status) add(ctx context.Context, st *store.Store, key string, r route) error {
	t, err := loadTrack(ctx, st, key, r.name)
	if err != nil {
		return err
	}
	t.aim(r)
	refusals := t.refusals()
	s.Refused += len(refusals)
	s.Refusals = append(s.Refusals, refusals[:min(len(refusals), maxListed-len(s.Refusals))]...)
	if r.push.Empty() {
		return nil
	}
	backlogs, err := feed.Backlogs(ctx, st, r.name, []feed.Reader{t.state.Push})
	if err != nil {
		return err
	}
	pushed := Pushed{Name: r.name, Acknowledged: t.state.Push.After, Backlog: backlogs[0]}
	if r.meant != nil {
		pushed.Withheld = t.state.Withheld
	}
	s.Collections = append(s.Collections, pushed)
	s.Records, s.AtMost = s.Records+pushed.Records, s.AtMost || pushed.AtMost
	return nil
}
