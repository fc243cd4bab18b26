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
	obtain  func(context.Context) (token string, lifetime time.Duration, err error)
	send    config.Placement
	expired *expr.Expr

	turn       chan struct{} // holding it guards the fields below
	current    grant
	failure    error
	retryAt    time.Time
	trustUntil time.Time // until then, a refusal is not blamed on the token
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
	used, err := s.grant(ctx, 0)
	if err != nil {
		return nil, err
	}
	resp, err := s.client.attempt(ctx, req, used.token)
	if !s.mayBeExpiry(err) {
		return resp, err
	}
	renewed, loginErr := s.grant(ctx, used.serial)
	if loginErr != nil {
		return nil, loginErr
	}
	if renewed.serial == used.serial {
		return nil, err
	}
	resp, err = s.client.attempt(ctx, req, renewed.token)
	if s.mayBeExpiry(err) {
		s.turn <- struct{}{}
		s.trustUntil = time.Now().Add(futilePause)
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

// mayBeExpiry suspects any refusal, unless the configuration says which ones.
func (s *session) mayBeExpiry(err error) bool {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.Status == http.StatusUnauthorized || status.Status == http.StatusForbidden
	}
	refusal, ok := errors.AsType[*RefusalError](err)
	return ok && (refusal.expired || s.expired == nil)
}

// grant returns a token, logging in if there is none, if it is about to
// expire, or if it is the one whose serial was refused.
func (s *session) grant(ctx context.Context, refused int) (grant, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return grant{}, ctx.Err()
	}
	now, held := time.Now(), s.current
	stale := held.token == "" || !held.renewAt.IsZero() && now.After(held.renewAt) ||
		held.serial == refused && !now.Before(s.trustUntil)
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
		s.current.token, s.failure, s.retryAt = "", fmt.Errorf("%w: %w", ErrLogin, err), time.Now().Add(loginPause)
		return grant{}, s.failure
	}
	s.current = grant{token: token, serial: held.serial + 1}
	if lifetime > 0 {
		s.current.renewAt = now.Add(lifetime - min(lifetime/10, time.Minute))
	}
	return s.current, nil
}
