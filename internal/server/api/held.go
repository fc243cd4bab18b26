package api

import (
	"net/http"
	"sync/atomic"

	"github.com/syncline/syncline/internal/server/rest"
)

const (
	// maxHeld bounds the bodies that all requests together hold in memory.
	maxHeld = 2 * maxBody
	// smallBody is never refused, so that bulk uploads cannot shut others out.
	smallBody = 256 << 10
)

var errCrowded = rest.Errorf(http.StatusTooManyRequests,
	"the bodies of the requests in progress may hold %d MiB together; try again, with fewer at once", maxHeld>>20)

// A holding is one request's part of the total. Past the limit it is refused,
// since requests that waited with half a body each would wait for ever.
type holding struct {
	total *atomic.Int64
	own   int64
}

func (h *holding) add(bytes int) error {
	h.own += int64(bytes)
	if h.total.Add(int64(bytes)) > maxHeld && h.own > smallBody {
		h.release()
		return errCrowded
	}
	return nil
}

func (h *holding) release() {
	h.total.Add(-h.own)
	h.own = 0
}
