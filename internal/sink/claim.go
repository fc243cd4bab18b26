package sink

import (
	"context"
	"strings"

	"github.com/syncline/syncline/internal/store"
)

// Claim claims the records that the sink has yet to deliver, or has set aside.
func (s *Sink) Claim(ctx context.Context) (store.Claim, error) {
	// The position is read first, since a record is set aside before the position passes it.
	delivered, err := s.Delivered(ctx)
	return store.Claim{By: "sink " + s.Name, SetAside: s.aside.IDs, Needs: func(e *store.Entry, setAside bool) bool {
		return e.Seq > delivered && strings.HasPrefix(e.ID, s.Prefix) || setAside
	}}, err
}
