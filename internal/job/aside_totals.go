package job

import (
	"context"
	"fmt"

	"github.com/syncline/syncline/internal/store"
)

// StoreTotals counts a list of format 1 once, so that Totals need not count it each time.
func (l AsideList) StoreTotals(ctx context.Context) error {
	var totals AsideTotals
	err := l.Store.View(ctx, l.Collection, func(snap *store.Snapshot) error {
		_, counted, err := l.storedTotals(snap)
		if err == nil && !counted {
			totals, err = l.Totals(snap)
		}
		return err
	})
	if err != nil || totals.Items == 0 {
		return err
	}
	return l.Store.Update(ctx, l.Collection, func(tx *store.Tx) error {
		// Whoever has changed the list meanwhile has stored its totals too.
		_, counted, err := l.storedTotals(tx)
		if err == nil && !counted {
			tx.SetCursor(l.Counter, fmt.Append(nil, totals.Items, totals.Bytes))
		}
		return err
	})
}
