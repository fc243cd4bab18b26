package peer

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/store"
)

// maxListed bounds how many of a peer's refusals a status names.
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
	// Stopped says why collections are not synced, or cannot be reported on.
	Stopped map[string]string `json:"stopped,omitempty"`
	Skew    feed.Skew         `json:"skew,omitzero"`
	// Backlog is the sum over Collections, which lists those that are pushed.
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
			Name:        p.label(),
			URL:         p.URL,
			Configured:  i < len(configured),
			Node:        p.Remote.Node,
			Version:     p.Remote.Software,
			Following:   now.Before(p.FollowingUntil),
			LastSuccess: p.LastSuccess,
			Denied:      p.Denied,
			Skew:        p.Skew.At(now),
			Collections: []Pushed{},
			Stopped:     map[string]string{},
		}
		if p.IsFailing() {
			status.Error, status.FailedAt = p.LastError, p.LastErrorAt
		}
		// A collection that the peer has offered can be in trouble before it has a record here.
		routes, _ := p.Selection.routes(p.terms(), slices.Concat(local, p.Offered))
		for _, r := range routes {
			err := st.View(ctx, r.name, func(snap *store.Snapshot) error { return status.add(st, snap, p.key, r) })
			if feed.IsCollectionFault(ctx, err) {
				status.Stopped[r.name] = job.Brief(err)
			} else if err != nil {
				return nil, err
			} else if reason := p.Stopped[r.name]; reason != "" {
				status.Stopped[r.name] = reason
			}
		}
		statuses = append(statuses, status)
	}
	return statuses, nil
}

func (s *Status) add(st *store.Store, snap *store.Snapshot, key string, r route) error {
	for _, direction := range r.directions() {
		list := asideList(st, key, r.name, direction)
		totals, totalsErr := list.Totals(snap)
		first, err := list.Page(snap, "", maxListed-len(s.Refusals))
		if err := cmp.Or(totalsErr, err); err != nil {
			return err
		}
		s.Refused += int(totals.Items)
		for _, item := range first {
			s.Refusals = append(
				s.Refusals, Refusal{Collection: r.name, ID: item.ID, Direction: direction, Reason: string(item.Note)},
			)
		}
	}
	state, err := loadCheckpoint(snap, key)
	if err != nil || r.push.Empty() {
		return err
	}
	state.aim(r)
	backlogs, err := feed.Backlogs(snap, state.Push)
	if err != nil {
		return err
	}
	pushed := Pushed{Name: r.name, Acknowledged: state.Push.After, Backlog: backlogs[0]}
	if r.meant != nil {
		pushed.Withheld = state.Withheld
	}
	s.Collections = append(s.Collections, pushed)
	s.Records, s.AtMost = s.Records+pushed.Records, s.AtMost || pushed.AtMost
	return nil
}
