package api

import (
	"net/http"
	"sync/atomic"

	"github.com/syncline/syncline/internal/server/rest"
)

const (
	// maxBodies bounds the bodies that all requests together hold in memory.
	maxBodies = 2 * maxBody
	// smallBody is never refused, so that bulk uploads cannot shut others out.
	smallBody = 256 << 10
)

var errBodiesFull = rest.Errorf(http.StatusTooManyRequests,
	"the bodies of the requests in progress may hold %d MiB together; try again, with fewer at once", maxBodies>>20)

// A reservation is one request's part of the total. Past the limit it is refused,
// since requests that waited with half a body each would wait for ever.
type reservation struct {
	total *atomic.Int64
	own   int64
}

func (r *reservation) add(bytes int) error {
	r.own += int64(bytes)
	if r.total.Add(int64(bytes)) > maxBodies && r.own > smallBody {
		r.release()
		return errBodiesFull
	}
	return nil
}

func (r *reservation) release() {
	r.total.Add(-r.own)
	r.own = 0
}
