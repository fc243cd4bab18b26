package job

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/syncline/syncline/internal/store"
)

// A Reader is a snapshot or a transaction.
type Reader interface {
	Get(ids ...string) ([]store.Entry, error)
	Cursor(name string) ([]byte, error)
}

// Load returns the value that a cursor holds as JSON, or zero if it is not set.
func Load[T any](from Reader, cursor string) (value T, err error) {
	encoded, err := from.Cursor(cursor)
	if err != nil {
		return value, err
	}
	return Decode[T](cursor, encoded)
}

// LoadAll returns the values of the cursors that have a prefix, by the rest of their names.
func LoadAll[T any](snap *store.Snapshot, prefix string) (map[string]T, error) {
	values := map[string]T{}
	for cursor, err := range snap.Cursors(store.Range{Prefix: prefix}) {
		if err == nil {
			values[strings.TrimPrefix(cursor.Name, prefix)], err = Decode[T](cursor.Name, cursor.Value)
		}
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Save sets a cursor to a value as JSON.
func Save[T any](tx *store.Tx, cursor string, value T) error {
	encoded, err := json.Marshal(value)
	if err == nil {
		tx.SetCursor(cursor, encoded)
	}
	return err
}

// Decode reads the state called name. No bytes give the zero value.
func Decode[T any](name string, encoded []byte) (value T, err error) {
	if len(encoded) == 0 {
		return value, nil
	}
	if err := json.Unmarshal(encoded, &value); err != nil {
		return value, fmt.Errorf("the stored state %q is %w: %w", name, store.ErrDamaged, err)
	}
	return value, nil
}
