package poll

import (
	"context"
	"fmt"
	"strings"

	"github.com/syncline/syncline/internal/source/poll/control"
	"github.com/syncline/syncline/internal/source/repair"
	"github.com/syncline/syncline/internal/store"
)

// A RenameReport says what Rename did.
type RenameReport struct {
	repair.Renamed
	// StillListed is set if the source goes on asking for the old name.
	StillListed bool `json:"stillListed"`
}

// Rename moves a device's readings to another name, and its place in the
// schedule too unless that name has one.
func (s *Source) Rename(ctx context.Context, from, to string, dryRun bool) (report RenameReport, err error) {
	if to == "" || to == from || to != strings.TrimSpace(to) {
		return report, fmt.Errorf(
			"%w: the new name must differ from the old, and not be empty or have spaces around it", control.ErrInvalid,
		)
	}
	if err := s.checkDevice(ctx, from); err != nil {
		return report, err
	}
	if err := s.checkRenamable(ctx, dryRun); err != nil {
		return report, err
	}
	report.StillListed, err = s.isListed(ctx, from)
	if err != nil {
		return report, err
	}
	collection := repair.Collection{Store: s.Store, Name: s.Collection, DryRun: dryRun}
	report.Renamed, err = collection.Rename(ctx, s.Prefix, from, to)
	if err != nil || dryRun {
		return report, err
	}
	if err := s.moveState(ctx, from, to, report.StillListed); err != nil {
		return report, err
	}
	return report, s.Recount(ctx)
}

// checkRenamable refuses to move readings whose ids are old in more than their
// device, since they would then pass for those of the present mapping.
func (s *Source) checkRenamable(ctx context.Context, dryRun bool) error {
	ledger, err := new(s.Target).Open(ctx, nil, dryRun)
	if err != nil {
		return err
	}
	for _, f := range ledger.Mixed() {
		f.Mapping.Device = ledger.Present.Device
		if old := s.describeFormer(f, ledger.Present); !old.Accepted && !f.Equals(ledger.Present) {
			return fmt.Errorf("%w: %s. %s", control.ErrInvalid, old, old.Advice())
		}
	}
	return nil
}

// moveState leaves a listed device its state, so that it is not backfilled again.
func (s *Source) moveState(ctx context.Context, from, to string, listed bool) error {
	return s.Store.Update(ctx, s.Collection, func(tx *store.Tx) error {
		state, err := tx.Cursor(s.Cursor(statePrefix + from))
		if err != nil {
			return err
		}
		own, err := tx.Cursor(s.Cursor(statePrefix + to))
		if err != nil {
			return err
		}
		if own == nil {
			tx.SetCursor(s.Cursor(statePrefix+to), state)
		}
		if !listed {
			tx.SetCursor(s.Cursor(statePrefix+from), nil)
			tx.SetCursor(s.Cursor(failurePrefix+from), nil)
		}
		return nil
	})
}
