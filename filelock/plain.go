//go:build !linux

package filelock

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

const retryDelay = 2 * time.Millisecond

type grant struct {
	file  *flock.Flock
	token string
}

// now is unused without a queue.
func now() int64 { return 0 }

func acquire(ctx context.Context, path string, mode Mode, _ int64) (*grant, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	file := flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(fileMode))
	g := &grant{file: file, token: tokenFor(path, mode)}
	try, wait := file.TryLock, file.TryLockContext
	if mode == Read {
		try, wait = file.TryRLock, file.TryRLockContext
	}
	if granted, err := try(); granted || err != nil {
		return g, err
	}

	// The holder is taken to be the ancestor that passed the lock on, if one did.
	inherited := inheritedTokens()
	switch {
	case slices.Contains(inherited, g.token), slices.Contains(inherited, tokenFor(path, Write)):
		return g, nil
	case slices.Contains(inherited, tokenFor(path, Read)):
		return nil, ErrInheritedRead
	}
	_, err = wait(ctx, retryDelay)
	return g, err
}

func tokenFor(path string, mode Mode) string { return string(mode) + ":" + url.PathEscape(path) }

func (g *grant) release() error { return g.file.Close() }

func (g *grant) passTo(*exec.Cmd) (token string, err error) { return g.token, nil }

// Inspect returns, by path, the state of those locks that someone holds or
// waits for. On systems other than Linux the answer is always empty.
func Inspect(...string) (map[string]State, error) { return map[string]State{}, nil }
