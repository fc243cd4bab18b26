package keyring

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/storetest"
)

func newLogins(t *testing.T) *Logins {
	return NewLogins(New(storetest.OpenDir(t, t.TempDir(), store.Options{})))
}

func issue(t *testing.T, l *Logins) string {
	secret, err := l.Issue(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return secret
}

func TestLoginWorksOnceHoweverManyRace(t *testing.T) {
	l := newLogins(t)
	for secret, want := range map[string]int32{l.IssueOwn(): 1, issue(t, l): 1, "": 0, "guess": 0} {
		var admitted atomic.Int32
		var racers sync.WaitGroup
		for range 8 {
			racers.Go(func() {
				if _, _, err := l.Redeem(t.Context(), secret); err == nil {
					admitted.Add(1)
				} else if !errors.Is(err, ErrLoginSpent) {
					t.Error(err)
				}
			})
		}
		racers.Wait()
		if admitted.Load() != want {
			t.Errorf("%q admitted %d, want %d", secret, admitted.Load(), want)
		}
	}
}

func TestLoginsExpireAndLeaveNothingBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLogins(t)
		stale := []string{l.IssueOwn(), issue(t, l)}
		time.Sleep(LoginLife)
		for _, secret := range stale {
			if _, _, err := l.Redeem(t.Context(), secret); !errors.Is(err, ErrLoginSpent) {
				t.Errorf("an expired login gave %v", err)
			}
		}

		for range 3 {
			session, _, err := l.Redeem(t.Context(), issue(t, l))
			if err != nil {
				t.Fatal(err)
			}
			time.Sleep(SessionLife)
			if _, err := l.keyring.Admit(t.Context(), session); !errors.Is(err, ErrRefused) {
				t.Errorf("an expired session gave %v", err)
			}
		}
		if grants, err := l.keyring.List(t.Context()); len(grants) != 1 {
			t.Errorf("tokens pile up: %v %v", grants, err)
		}

		for range 2 * maxLogins {
			issue(t, l)
		}
		if logins, err := job.Fetch[[]login](t.Context(), l.keyring.store, Collection, loginsCursor); len(logins) !=
			maxLogins {
			t.Errorf("%d logins are stored: %v", len(logins), err)
		}
	})
}

func TestARevocationOutlastsALoginAndARestore(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	l, backup := newLogins(t), newLogins(t).keyring
	copyToBackup := func() {
		history, err := l.keyring.History(t.Context())
		check(err)
		_, _, err = backup.CatchUp(t.Context(), history)
		check(err)
	}
	leaked, err := l.keyring.Create(t.Context(), auth.Grant{Name: "leaked", Admin: true})
	check(err)
	copyToBackup()
	check(l.keyring.Revoke(t.Context(), "leaked"))
	_, _, err = l.Redeem(t.Context(), l.IssueOwn())
	check(err)
	copyToBackup()
	if _, err := backup.Admit(t.Context(), leaked); !errors.Is(err, ErrRefused) {
		t.Errorf("the revoked token gave %v", err)
	}
}
