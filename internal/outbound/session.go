package outbound

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/jq"
)

const (
	// loginPause follows a login that failed, so that the requests waiting
	// behind it do not each try the password again.
	loginPause = 5 * time.Second
	// outagePause follows a login that failed before the server checked the password.
	outagePause = 400 * time.Millisecond
	// uncuredPause follows a login that did not cure the refusal that led to it.
	uncuredPause = time.Minute
	// maxRenewals allows one request an inherited token, and then a new one.
	maxRenewals = 2
	// maxNotice is the largest body that is tested for word of an expired token.
	maxNotice = 64 << 10
)

// A grant is a token and what is known of its life.
type grant struct {
	token string
	// cookies, if set, give each request its token: what they have become since the login.
	cookies *cookieJar
	renewAt time.Time // zero if unknown
	// inherited marks a token that another client obtained, and which may be long dead.
	inherited bool
	serial    int
}

// A loginFunc obtains a grant, all but its serial.
type loginFunc = func(context.Context) (grant, error)

// tokenFor returns the token of a request for target, and counts its cookies among the secrets.
func (g grant) tokenFor(target *url.URL, secrets *secrets) string {
	if g.cookies == nil {
		return g.token
	}
	cookies := g.cookies.cookiesFor(target)
	secrets.cookies = append(secrets.cookies, cookies...)
	return cookieHeader(cookies)
}

// renewalTime returns when to replace a token that has this long to live, or zero if that is unknown.
func renewalTime(lifetime time.Duration) time.Time {
	if lifetime <= 0 {
		return time.Time{}
	}
	return time.Now().Add(lifetime - min(lifetime/10, time.Minute))
}

func isDue(renewAt time.Time) bool { return !renewAt.IsZero() && time.Now().After(renewAt) }

// A session holds the token that a client's requests share. However many of
// them find it stale at once, one logs in and the rest wait for it.
type session struct {
	client  *Client
	obtain  loginFunc
	send    config.Placement
	expired *jq.Expr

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
		s.obtain = c.oauth2(c.auth.OAuth2)
	case login != nil:
		if !login.Send.IsZero() {
			s.send = login.Send
		} else if login.Token == "" {
			s.send.Headers = map[string]string{"Cookie": "{token}"}
		}
		s.obtain, err = c.login(login)
		if err != nil {
			return nil, err
		}
	default:
		return nil, nil
	}
	s.expired, err = config.OptionalJQ(c.auth.Expired, "expired")
	if err != nil {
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
	for renewals := 0; ; renewals++ {
		resp, err := s.client.attempt(ctx, req, used)
		suspected := s.expiryIn(err)
		if suspected == noExpiry {
			return resp, err
		}
		if renewals == maxRenewals || renewals > 0 && !used.inherited {
			s.turn <- struct{}{}
			s.trustUntil[suspected] = time.Now().Add(uncuredPause)
			<-s.turn
			return nil, err
		}
		renewed, loginErr := s.grant(ctx, used.serial, suspected)
		if loginErr != nil {
			return nil, loginErr
		}
		if renewed.serial == used.serial {
			return nil, err
		}
		used = renewed
	}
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
	case status != nil && status.Status == http.StatusForbidden,
		refusal != nil && s.expired == nil,
		errors.Is(err, ErrDiverted):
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
	now, current := time.Now(), s.current
	stale := current.token == "" || isDue(current.renewAt) ||
		current.serial == refused && !now.Before(s.trustUntil[why])
	if !stale {
		return current, nil
	}
	if now.Before(s.retryAt) {
		return grant{}, s.failure
	}
	obtained, err := s.obtain(ctx)
	if ctx.Err() != nil {
		return grant{}, ctx.Err()
	}
	if err != nil {
		pause := loginPause
		if Temporary(err) {
			pause = outagePause
		}
		s.current.token, s.failure, s.retryAt = "", fmt.Errorf("%w: %w", ErrLogin, err), time.Now().Add(pause)
		return grant{}, s.failure
	}
	obtained.serial = current.serial + 1
	s.current = obtained
	return obtained, nil
}
