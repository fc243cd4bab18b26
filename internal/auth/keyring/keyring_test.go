package keyring_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/auth/keyring"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/sqlite"
	"github.com/syncline/syncline/internal/store/storetest"
)

// open shares nothing but the files with other keyrings, as a process would.
func open(t *testing.T, dir string) *keyring.Keyring {
	return keyring.New(storetest.Over(t, sqlite.New(dir), store.Options{}))
}

func admit(t *testing.T, k *keyring.Keyring, grant auth.Grant) (auth.Token, *keyring.Pass) {
	t.Helper()
	made, err := k.Create(t.Context(), grant)
	if err != nil {
		t.Fatal(err)
	}
	pass, err := k.Admit(t.Context(), made)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pass.Release)
	return made, pass
}

func TestRevocationReachesAnotherProcess(t *testing.T) {
	dir := t.TempDir()
	serving, operator := open(t, dir), open(t, dir)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { _ = serving.Run(t.Context()) })
	revoked, pass := admit(t, serving, auth.Grant{Name: "gw-1", Admin: true})
	_, kept := admit(t, serving, auth.Grant{Name: "gw-2", Admin: true})

	if _, err := operator.Create(t.Context(), auth.Grant{Name: "gw-1", Admin: true}); err == nil {
		t.Error("two tokens have one name")
	}
	if err := operator.Revoke(t.Context(), "gw-1"); err != nil {
		t.Fatal(err)
	}
	admit(t, operator, auth.Grant{Name: "gw-1", Admin: true})
	if _, err := serving.Admit(t.Context(), revoked); !errors.Is(err, keyring.ErrRefused) {
		t.Errorf("the revoked token met %v", err)
	}
	select {
	case <-pass.Context.Done():
	case <-time.After(30 * time.Second):
	}
	if cause := context.Cause(pass.Context); !errors.Is(cause, keyring.ErrRefused) || kept.Context.Err() != nil {
		t.Errorf("the revoked pass ended with %v, the other with %v", cause, kept.Context.Err())
	}
}

func TestTokenExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := keyring.New(storetest.Open(t))
		end := time.Now().Add(time.Hour)
		made, pass := admit(t, k, auth.Grant{Name: "visit", Admin: true, ExpiresAt: end})
		<-pass.Context.Done()
		if _, err := k.Admit(t.Context(), made); !errors.Is(err, keyring.ErrRefused) || !time.Now().Equal(end) {
			t.Errorf("at %v the token met %v", time.Now(), err)
		}
		admit(t, k, auth.Grant{Name: "visit", Admin: true})
		if grants, err := k.List(t.Context()); err != nil || len(grants) != 1 {
			t.Errorf("listed %+v, %v", grants, err)
		}
	})
}

func TestOnlyTheHashIsStored(t *testing.T) {
	dir := t.TempDir()
	made, _ := admit(t, open(t, dir), auth.Grant{Name: "gw-1", Admin: true})
	files, _ := filepath.Glob(filepath.Join(dir, "*.db*"))
	var stored []byte
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		stored = append(stored, content...)
	}
	if !bytes.Contains(stored, []byte(made.Hash())) || bytes.Contains(stored, []byte(made.Reveal()[10:30])) {
		t.Errorf("%v should hold the hash and not the token", files)
	}
}

func TestProcessesThatStartTogetherShareOneKey(t *testing.T) {
	dir := t.TempDir()
	var pins [4]auth.Pin
	var starting sync.WaitGroup
	for i := range pins {
		k := open(t, dir)
		starting.Go(func() {
			var err error
			pins[i], err = k.Pin(t.Context())
			if err != nil {
				t.Error(err)
			}
		})
	}
	starting.Wait()
	if first := pins[0]; pins != [4]auth.Pin{first, first, first, first} {
		t.Errorf("pins differ: %v", pins)
	}
}
