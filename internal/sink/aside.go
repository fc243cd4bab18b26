package sink

import (
	"context"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/store"
)

const (
	maxReason = 500
	asidePage = 5000
)

// Aside is a record that the sink has passed over. It is tried again when it
// changes, and on request.
type Aside struct {
	ID     string    `json:"id,omitempty"`
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
}

func (s *Sink) asideCursor(id string) string { return "aside/" + s.Name + "/" + id }

// Aside lists up to limit records that are set aside, in byte order of id,
// starting after the given one.
func (s *Sink) Aside(ctx context.Context, after string, limit int) ([]Aside, error) {
	list, names := []Aside{}, store.Range{Prefix: s.asideCursor("")}.After(s.asideCursor(after))
	err := s.store.View(ctx, stateCollection, func(snap *store.Snapshot) error {
		for cursor, err := range snap.Cursors(names) {
			if err != nil || len(list) == limit {
				return err
			}
			note := Aside{ID: strings.TrimPrefix(cursor.Name, names.Prefix)}
			if err := decode(cursor.Value, &note); err != nil {
				return err
			}
			list = append(list, note)
		}
		return nil
	})
	return list, err
}

// EachAside calls visit with every record that is set aside, a page at a time.
func (s *Sink) EachAside(ctx context.Context, visit func([]Aside) error) error {
	for after := ""; ; {
		page, err := s.Aside(ctx, after, asidePage)
		if err != nil || len(page) == 0 {
			return err
		}
		if err := visit(page); err != nil {
			return err
		}
		after = page[len(page)-1].ID
	}
}

// eachAsideID calls visit with the given ids or, if there are none, with
// pages of all that are set aside.
func (s *Sink) eachAsideID(ctx context.Context, ids []string, visit func(ids []string) error) error {
	if len(ids) > 0 {
		return visit(ids)
	}
	return s.EachAside(ctx, func(page []Aside) error {
		ids := make([]string, len(page))
		for i := range page {
			ids[i] = page[i].ID
		}
		return visit(ids)
	})
}

// Dismiss gives up on records that are set aside: those named, or all. They
// stay in the collection. It returns how many they were.
func (s *Sink) Dismiss(ctx context.Context, ids ...string) (count int64, err error) {
	err = s.eachAsideID(ctx, ids, func(page []string) error {
		_, err := s.editState(ctx, func(tx *store.Tx, st *state) error {
			if err := s.checkAside(tx, ids); err != nil {
				return err
			}
			before := st.Aside
			err := s.note(tx, st, nil, page)
			count += before - st.Aside
			return err
		})
		return err
	})
	return count, err
}

// note sets the refused records aside, and forgets that the settled ones were.
func (s *Sink) note(tx *store.Tx, st *state, refused Refusals, settled []string) error {
	set := func(id string, note []byte) error {
		old, err := tx.Cursor(s.asideCursor(id))
		if old != nil {
			st.Aside--
		}
		if note != nil {
			st.Aside++
			st.Refusals++
		}
		tx.SetCursor(s.asideCursor(id), note)
		return err
	}
	for _, id := range settled {
		if err := set(id, nil); err != nil {
			return err
		}
	}
	for id, reason := range refused {
		if err := set(id, encode(Aside{Reason: brief(reason), At: tx.Now()})); err != nil {
			return err
		}
	}
	return nil
}

// brief returns an error as one line of bounded length.
func brief(err error) string {
	text := err.Error()
	if len(text) > maxReason {
		text = strings.ToValidUTF8(text[:maxReason], "") + "..."
	}
	return strings.Join(strings.Fields(text), " ")
}
