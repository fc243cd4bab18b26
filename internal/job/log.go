package job

import (
	"errors"

	"github.com/syncline/syncline/internal/store"
)

// ErrSetBack reports a log that does not know a position taken from it.
var ErrSetBack = errors.New("the store was restored or replaced, so its log has been set back")

// A Log is a snapshot or a transaction.
type Log interface {
	Knows(store.Position) (bool, error)
}

// CheckPositions returns ErrSetBack unless the log knows every position.
func CheckPositions(log Log, positions ...store.Position) error {
	for _, p := range positions {
		known, err := log.Knows(p)
		if err != nil {
			return err
		} else if !known {
			return ErrSetBack
		}
	}
	return nil
}

// Resume returns where to go on reading from: p, or the start if the log has been set back.
func Resume(log Log, p store.Position) (from store.Position, setBack bool, err error) {
	err = CheckPositions(log, p)
	if errors.Is(err, ErrSetBack) {
		return store.Position{}, true, nil
	}
	return p, false, err
}

// ReadLog offers take the entries after a position whose ids have a prefix, until it
// declines one. It returns the position to go on from, whose Seq is short of its
// Head if the log has more. It fails with ErrSetBack if the log does not know after.
func ReadLog(
	snap *store.Snapshot, after store.Position, prefix string, take func(*store.Entry) bool,
) (store.Position, error) {
	if err := CheckPositions(snap, after); err != nil {
		return after, err
	}
	var entry store.Entry // One for all, since it escapes.
	var err error
	for entry, err = range snap.Log(after.Seq, prefix) {
		if err != nil {
			return after, err
		}
		if !take(&entry) {
			return snap.At(entry.Seq - 1), nil
		}
	}
	return snap.Head(), nil
}
