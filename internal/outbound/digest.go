package outbound

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

const (
	// alone is the weight of a request that no other may overlap.
	alone = math.MaxInt64
	// maxDigestTries allows for a challenge, an answer whose nonce has gone stale, and another answer.
	maxDigestTries = 3
)

// A digestHost holds the challenge that the requests to one host answer, so that
// each takes one round trip. Servers may take only their newest nonce, or only
// counts that rise, so a request that is refused is repeated with no other in flight.
type digestHost struct {
	host     string
	inFlight *semaphore.Weighted
	// current is nil before the first challenge.
	current atomic.Pointer[challenge]
	// accepted is set if the last request that was alone got through.
	accepted atomic.Bool
}

// digestHosts are a client's, by host and port.
type digestHosts struct {
	mu     sync.Mutex
	byHost map[string]*digestHost
}

func (d *digestHosts) of(host string) *digestHost {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byHost[host] == nil {
		d.byHost[host] = &digestHost{host: host, inFlight: semaphore.NewWeighted(alone)}
	}
	return d.byHost[host]
}

// A digestSend makes one round trip, which answers the challenge unless that is nil.
type digestSend func(*challenge) (*Response, error)

// do calls send until it is accepted or the password is refused.
func (h *digestHost) do(ctx context.Context, send digestSend) (*Response, error) {
	weight := int64(1)
	if !h.accepted.Load() {
		weight = alone
	}
	if err := h.inFlight.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	if weight == alone {
		if !h.accepted.Load() {
			defer h.inFlight.Release(alone)
			return h.negotiate(send)
		}
		h.inFlight.Release(alone - 1) // Another request has got through meanwhile.
	}
	answered := h.current.Load()
	resp, err := h.answer(send, answered)
	h.inFlight.Release(1)
	if err != nil || resp.Status != http.StatusUnauthorized {
		return resp, err
	}

	if err := h.inFlight.Acquire(ctx, alone); err != nil {
		return nil, err
	}
	defer h.inFlight.Release(alone)
	if h.current.Load() == answered {
		h.adopt(firstChallenge(offersIn(resp.Header), rand.Text()))
	}
	return h.negotiate(send)
}

// negotiate finds a challenge whose answer is accepted. No other request may be in flight.
func (h *digestHost) negotiate(send digestSend) (*Response, error) {
	for tries := 1; ; tries++ {
		resp, err := h.answer(send, h.current.Load())
		if err != nil {
			return nil, err
		}
		h.accepted.Store(resp.Status != http.StatusUnauthorized)
		if resp.Status != http.StatusUnauthorized {
			return resp, nil
		}
		offers := offersIn(resp.Header)
		next := firstChallenge(offers, rand.Text())
		if next == nil && len(offers) > 0 {
			return nil, unusableOffers(h.host, offers)
		}
		// Only the refusal of a nonce that was given just now says that the password is wrong.
		if next == nil || tries == maxDigestTries || tries > 1 && !next.says("stale") {
			h.current.Store(nil)
			return resp, nil
		}
		h.adopt(next)
	}
}

// answer sends once, and takes up the next nonce if the server names one.
func (h *digestHost) answer(send digestSend, asked *challenge) (*Response, error) {
	resp, err := send(asked)
	if err != nil || asked == nil {
		return resp, err
	}
	if next := asked.successor(resp.Header); next != nil {
		h.current.CompareAndSwap(asked, next)
	}
	return resp, nil
}

// adopt goes on counting if the challenge is the same, since a count used twice is a replay.
func (h *digestHost) adopt(next *challenge) {
	if !h.current.Load().isSame(next) {
		h.current.Store(next)
	}
}

func unusableOffers(host string, offers []offer) error {
	names := make([]string, len(offers))
	for i, o := range offers {
		names[i] = strings.Join(strings.Fields(o.scheme+" "+o.params["algorithm"]+" "+o.params["qop"]), " ")
	}
	return fmt.Errorf("%w: %s offers %s, but auth.digest needs Digest with MD5, SHA-256 or SHA-512-256, and qop=auth",
		ErrLogin, host, strings.Join(names, " or "))
}
