package peer

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/store"
)

// asideList returns the records of a collection that did not get through in one
// direction. An item's note is the reason.
func asideList(st *store.Store, key, collection string, direction config.Direction) job.AsideList {
	name := cursorPrefix(key) + "refused/" + string(direction)
	return job.AsideList{Store: st, Collection: collection, Prefix: name + "/", Counter: name + "-count"}
}

// setAside is a list of refused records with a copy in memory, so that the records
// which get through at once cost no look-up.
type setAside struct {
	list    job.AsideList
	reasons map[string]string
	// due lists the ids to try next.
	due []string
}

func loadAside(snap *store.Snapshot, list job.AsideList) (setAside, error) {
	aside := setAside{list: list, reasons: map[string]string{}}
	for cursor, err := range snap.Cursors(store.Range{Prefix: list.Prefix}) {
		if err != nil {
			return aside, err
		}
		aside.reasons[cursor.Name[len(list.Prefix):]] = string(cursor.Value)
	}
	aside.retry()
	return aside, nil
}

// storeTotals spares each status the counting of a list of format 1. A failure costs only that.
func (a *setAside) storeTotals(ctx context.Context) {
	if len(a.reasons) > 0 {
		_ = a.list.StoreTotals(ctx)
	}
}

// retry makes every refused record due. No request may be in flight.
func (a *setAside) retry() { a.due = slices.Sorted(maps.Keys(a.reasons)) }

// An outcome says what became of the records that were tried in one direction.
type outcome struct {
	aside   *setAside
	tried   []string
	refused []wire.Refusal
}

// changes removes the tried records from the list, and then adds those that were refused.
func (o outcome) changes() (items []job.Aside) {
	for _, id := range o.tried {
		if o.aside.reasons[id] != "" {
			items = append(items, job.Aside{ID: id})
		}
	}
	for _, refusal := range o.refused {
		items = append(items, job.Aside{ID: refusal.ID, Note: []byte(cmp.Or(refusal.Reason, "no reason was given"))})
	}
	return items
}

// directions returns those that are switched on.
func (r route) directions() (on []config.Direction) {
	if !r.push.Empty() {
		on = append(on, config.Push)
	}
	if !r.pull.Empty() {
		on = append(on, config.Pull)
	}
	return on
}

// refusals lists what is set aside. No request may be in flight.
func (t *track) refusals() (all []Refusal) {
	for _, direction := range t.directions() {
		reasons := t.outgoing.reasons
		if direction == config.Pull {
			reasons = t.incoming.reasons
		}
		for _, id := range slices.Sorted(maps.Keys(reasons)) {
			all = append(all, Refusal{Collection: t.name, ID: id, Direction: direction, Reason: reasons[id]})
		}
	}
	return all
}

func (t *track) hasRefusals() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.push.Empty() && len(t.outgoing.reasons) > 0 || !t.pull.Empty() && len(t.incoming.reasons) > 0
}
