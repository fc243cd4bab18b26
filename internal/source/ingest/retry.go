package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/source/mapping"
	"github.com/syncline/syncline/internal/store"
)

// The causes of rows that a change of mapping keeps aside.
const (
	causeFormerID = "it was read under a former mapping: fetch its time again, and drop it"
	causeStored   = "its instant is stored under a former mapping"
)

// RetryAside reads the named rows set aside again, or all, and stores those that now give
// a reading beside any others of their instant. It returns how many those are. It needs Open.
func (t Target) RetryAside(ctx context.Context, ids ...string) (stored int, err error) {
	return t.reviseAside(ctx, ids, func(row Aside) revision {
		var r mapping.Row
		var err error
		switch {
		case row.Reading == nil:
			r, err = t.Reader.Row(ctx, row.Row, row.Device)
		case row.At.Before(t.mapped):
			err = errors.New(causeFormerID)
		default:
			r.Device, r.Time, r.Key, r.Values = row.Device, row.Reading.Time, row.Reading.Key, row.Row
		}
		if err != nil {
			return revision{cause: err.Error()}
		}
		page := t.PrepareRows([]mapping.Row{r}, nil, true)
		if page.Unusable() > 0 {
			return revision{cause: page.rejected[0].Cause}
		}
		return revision{rows: page.rows}
	})
}

// DropAside forgets the named rows set aside, or all, and returns how many there were.
func (t Target) DropAside(ctx context.Context, ids ...string) (dropped int, err error) {
	return t.reviseAside(ctx, ids, func(Aside) revision { return revision{} })
}

// A revision gives a row set aside a cause or, with none, removes it in favour of rows to store.
type revision struct {
	aside Aside
	cause string
	rows  []row
}

func (t Target) reviseAside(ctx context.Context, ids []string, revise func(Aside) revision) (removed int, err error) {
	for rows, err := range t.ListAside(ctx, ids...) {
		var revisions []revision
		for i := 0; err == nil && i < len(rows); i++ {
			if r := revise(rows[i]); r.cause != rows[i].Cause {
				r.aside = rows[i]
				revisions = append(revisions, r)
			}
		}
		var grown int64
		if err == nil && len(revisions) > 0 {
			err = t.Store.Update(ctx, t.Collection, func(tx *store.Tx) (err error) {
				grown, err = t.applyRevisions(ctx, tx, revisions)
				return err
			})
		}
		if err != nil {
			return removed, err
		}
		removed -= int(grown)
	}
	return removed, nil
}

func (t Target) applyRevisions(ctx context.Context, tx *store.Tx, revisions []revision) (grown int64, err error) {
	w := t.NewWriter(time.Time{})
	var mended []row
	var items []job.Aside
	for _, r := range revisions {
		current, err := t.AsideList().Note(tx, r.aside.ID)
		if err != nil {
			return 0, err
		} else if current == nil {
			continue // Another process got to it first.
		}
		rows, err := w.withoutFormer(tx, r.rows)
		if err != nil {
			return 0, err
		} else if len(rows) < len(r.rows) {
			r.cause = causeStored
		}
		item := job.Aside{ID: r.aside.ID}
		if r.cause == "" {
			mended = append(mended, rows...)
		} else {
			r.aside.Cause = r.cause
			if item, err = r.aside.item(); err != nil {
				return 0, err
			}
		}
		items = append(items, item)
	}
	if _, err := reconcile(tx, instantsOf(inOrder(mended)), (*instant).add); err != nil {
		return 0, err
	}
	return t.changeAside(ctx, tx, items)
}
