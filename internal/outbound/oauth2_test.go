package outbound_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/syncline/syncline/internal/outbound"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/sqlite"
	"github.com/syncline/syncline/internal/store/storetest"
	"github.com/syncline/syncline/internal/testkit/proc"
)

func TestATokenRequestHasTheConfiguredHeaders(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Subscription") != "plan-7" || r.UserAgent() != "syncline" {
			t.Errorf("%s came with %v", r.URL, r.Header)
		}
		if r.URL.Path == "/oauth" && r.Header.Get("Accept") == "" {
			issueTokens(w, r)
		}
	})
	mustGet(t, ask(t, server+"/rows", fmt.Sprintf(
		"headers: {X-Subscription: plan-7, Accept: text/csv, Content-Type: text/xml}, auth: {oauth2: "+
			"{token_url: '%s/oauth', client_id: id, client_secret: pw, scopes: read, params: {audience: api}}}",
		server)))
}

// A rotator takes each refresh token once, and only its newest access token.
type rotator struct {
	t   *testing.T
	url string
	// beforeAnswer, if set, runs once a refresh token is spent.
	beforeAnswer func()

	mu              sync.Mutex
	refresh, access string
	exchanges       int
}

func newRotator(t *testing.T) *rotator {
	p := &rotator{t: t, refresh: "hunter-first"}
	p.url = serve(t, p.handle)
	return p
}

func (p *rotator) handle(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch given := r.PostFormValue("refresh_token"); {
	case r.URL.Path != "/oauth":
		if r.Header.Get("Authorization") != "Bearer "+p.access {
			w.WriteHeader(http.StatusUnauthorized)
		}
	case given != p.refresh || r.PostFormValue("grant_type") != "refresh_token":
		p.refresh = "revoked"
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"error":"invalid_grant","token":%q}`, given)
	default:
		p.exchanges++
		p.refresh, p.access = fmt.Sprint("hunter-", p.exchanges), fmt.Sprint("access-", p.exchanges)
		if p.beforeAnswer != nil {
			p.beforeAnswer()
		}
		fmt.Fprintf(w, `{"access_token":%q,"refresh_token":%q,"expires_in":3600}`, p.access, p.refresh)
	}
}

// revoke ends the access token, and replaces the refresh token if one is given.
func (p *rotator) revoke(refresh ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.access = "revoked"
	if refresh != nil {
		p.refresh = refresh[0]
	}
}

// client stands for a process that has just started.
func (p *rotator) client(tokens *store.Store, keys string) func(context.Context) error {
	auth := fmt.Sprintf("timeout: 1s, auth: {oauth2: {token_url: '%s/oauth', client_id: id, %s}}", p.url, keys)
	client, req := newClient(p.t, p.url+"/rows", auth, tokens)
	return func(ctx context.Context) error {
		_, err := client.Do(ctx, req)
		return err
	}
}

// want checks that a request succeeds, and how many tokens have been spent by then.
func (p *rotator) want(request func(context.Context) error, exchanges int) {
	p.t.Helper()
	err := request(p.t.Context())
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil || p.exchanges != exchanges {
		p.t.Errorf("%d exchanges, want %d; %v", p.exchanges, exchanges, err)
	}
}

const firstToken = "refresh_token: hunter-first"

func TestARotatedTokenOutlivesItsClient(t *testing.T) {
	for _, keys := range []string{firstToken, "params: {grant_type: refresh_token, " + firstToken + "}"} {
		p, tokens := newRotator(t), storetest.Open(t)
		first := p.client(tokens, keys)
		p.want(first, 1)
		p.want(p.client(tokens, keys), 1)
		p.revoke()
		p.want(p.client(tokens, keys), 2)
		// The kept access token is newer than the first client's, and dead too.
		p.revoke()
		p.want(first, 3)
		p.want(p.client(tokens, keys+", scopes: other"), 4)
		if listed, err := tokens.Collections(t.Context()); len(listed) > 0 || err != nil {
			t.Errorf("the store lists %q, %v", listed, err)
		}
	}
}

func TestANewlyConfiguredTokenTakesThePlaceOfTheKeptOne(t *testing.T) {
	p, tokens := newRotator(t), storetest.Open(t)
	p.want(p.client(tokens, firstToken), 1)
	p.revoke("lost")
	err := p.client(tokens, firstToken)(t.Context())
	wantError(t, err, "invalid_grant", "auth.oauth2.refresh_token")
	if strings.Contains(fmt.Sprint(err), "hunter") {
		t.Error(err)
	}
	p.revoke("hunter-second")
	p.want(p.client(tokens, "refresh_token: hunter-second"), 2)
}

func TestStoppingDuringAnExchangeLosesNoToken(t *testing.T) {
	p, tokens := newRotator(t), storetest.Open(t)
	leased, release, err := tokens.Lease(t.Context(), "source")
	if err != nil {
		t.Fatal(err)
	}
	p.beforeAnswer = release
	if err := p.client(tokens, firstToken)(leased); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	p.revoke()
	p.want(p.client(tokens, firstToken), 2)
}

// A fullDisk refuses writes while it is full.
type fullDisk struct {
	store.Backend
	full atomic.Bool
}

func (d *fullDisk) Write(ctx context.Context, collection string, fn func(store.Writer) error) error {
	if d.full.Load() {
		return store.ErrDiskFull
	}
	return d.Backend.Write(ctx, collection, fn)
}

func TestATokenIsNotSpentUnlessItsSuccessorCanBeKept(t *testing.T) {
	p, disk := newRotator(t), &fullDisk{Backend: sqlite.New(t.TempDir())}
	tokens := storetest.Over(t, disk, store.Options{})
	disk.full.Store(true)
	wantError(t, p.client(tokens, firstToken)(t.Context()), "the disk is full")
	wantError(t, p.client(nil, firstToken)(t.Context()), "needs a store")
	disk.full.Store(false)
	p.want(p.client(tokens, firstToken), 1)
}

func TestASuccessorIsHeldUntilTheStoreTakesIt(t *testing.T) {
	p, disk := newRotator(t), &fullDisk{Backend: sqlite.New(t.TempDir())}
	tokens := storetest.Over(t, disk, store.Options{})
	p.beforeAnswer = sync.OnceFunc(func() { disk.full.Store(true) })
	request := p.client(tokens, firstToken)
	err := request(t.Context())
	if !errors.Is(err, outbound.ErrLogin) || !errors.Is(err, store.ErrDiskFull) {
		t.Errorf("got %v", err)
	}
	disk.full.Store(false)
	if !proc.Until(func() bool { return request(t.Context()) == nil }) {
		t.Fatal("the client never recovers")
	}
	p.revoke()
	p.want(p.client(tokens, firstToken), 2)
}
