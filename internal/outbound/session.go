package outbound

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/expr"
)

const (
	// loginPause follows a login that failed, so that the requests waiting
	// behind it do not each try the password again.
	loginPause = 5 * time.Second
	// blipPause takes its place when the server never judged the password.
	blipPause = 400 * time.Millisecond
	// futilePause follows a login that did not cure the refusal that led to it.
	futilePause = time.Minute
	// maxNotice is the largest body that is tested for word of an expired token.
	maxNotice = 64 << 10
)

// A grant is a token and what is known of its life.
type grant struct {
	token   string
	renewAt time.Time // zero if unknown
	serial  int
}

// A session holds the token that a client's requests share. However many of
// them find it stale at once, one logs in and the rest wait for it.
type session struct {
	client  *Client
	obtain  tokenFunc
	send    config.Placement
	expired *expr.Expr

	turn    chan struct{} // holding it guards the fields below
	current grant
	failure error
	retryAt time.Time
	// trustUntil says until when a refusal of each kind is not blamed on the token.
	trustUntil [expiryCertain + 1]time.Time
}

func newSession(c *Client) (*session, error) {
	s := &session{client: c, turn: make(chan struct{}, 1)}
	s.send.Headers = map[string]string{"Authorization": "Bearer {token}"}
	var err error
	switch login := c.auth.Login; {
	case c.auth.OAuth2 != nil:
		s.obtain = c.clientCredentials()
	case login != nil:
		if !login.Send.IsZero() {
			s.send = login.Send
		} else if login.Token == "" {
			s.send.Headers = map[string]string{"Cookie": "{token}"}
		}
		if s.obtain, err = c.login(login); err != nil {
			return nil, err
		}
	default:
		return nil, nil
	}
	if s.expired, err = config.OptionalJQ(c.auth.Expired, "expired"); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *session) do(ctx context.Context, req Request) (*Response, error) {
	req.Inspect = s.watchForExpiry(ctx, req.Inspect)
	used, err := s.grant(ctx, 0, noExpiry)
	if err != nil {
		return nil, err
	}
	resp, err := s.client.attempt(ctx, req, used.token)
	suspected := s.expiryIn(err)
	if suspected == noExpiry {
		return resp, err
	}
	renewed, loginErr := s.grant(ctx, used.serial, suspected)
	if loginErr != nil {
		return nil, loginErr
	}
	if renewed.serial == used.serial {
		return nil, err
	}
	resp, err = s.client.attempt(ctx, req, renewed.token)
	if again := s.expiryIn(err); again != noExpiry {
		s.turn <- struct{}{}
		s.trustUntil[again] = time.Now().Add(futilePause)
		<-s.turn
	}
	return resp, err
}

func (s *session) watchForExpiry(ctx context.Context, inspect func(*Response) error) func(*Response) error {
	return func(resp *Response) error {
		if s.expired != nil && len(resp.Body) <= maxNotice && isJSON(resp.Body) {
			// Readings may have a shape that the expression cannot be applied to.
			if expired, _ := s.expired.Test(ctx, resp.Body); expired {
				return &RefusalError{Message: string(resp.Body), expired: true}
			}
		}
		if inspect == nil {
			return nil
		}
		return inspect(resp)
	}
}

// An expiry is how strongly a refusal points to a stale token.
type expiry int

const (
	noExpiry expiry = iota
	expiryPossible
	expiryCertain
)

// expiryIn suspects any refusal, unless the configuration says which ones.
func (s *session) expiryIn(err error) expiry {
	status, _ := errors.AsType[*StatusError](err)
	refusal, _ := errors.AsType[*RefusalError](err)
	switch {
	case status != nil && status.Status == http.StatusUnauthorized, refusal != nil && refusal.expired:
		return expiryCertain
	case status != nil && status.Status == http.StatusForbidden, refusal != nil && s.expired == nil, errors.Is(err, ErrDiverted):
		return expiryPossible
	}
	return noExpiry
}

// grant returns a token, logging in if there is none, if it is about to
// expire, or if it is the one whose serial was refused.
func (s *session) grant(ctx context.Context, refused int, why expiry) (grant, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return grant{}, ctx.Err()
	}
	now, held := time.Now(), s.current
	stale := held.token == "" || !held.renewAt.IsZero() && now.After(held.renewAt) ||
		held.serial == refused && !now.Before(s.trustUntil[why])
	if !stale {
		return held, nil
	}
	if now.Before(s.retryAt) {
		return grant{}, s.failure
	}
	token, lifetime, err := s.obtain(ctx)
	if ctx.Err() != nil {
		return grant{}, ctx.Err()
	}
	if err != nil {
		pause := loginPause
		if Temporary(err) {
			pause = blipPause
		}
		s.current.token, s.failure, s.retryAt = "", fmt.Errorf("%w: %w", ErrLogin, err), time.Now().Add(pause)
		return grant{}, s.failure
	}
	s.current = grant{token: token, serial: held.serial + 1}
	if lifetime > 0 {
		s.current.renewAt = now.Add(lifetime - min(lifetime/10, time.Minute))
	}
	return s.current, nil
}
