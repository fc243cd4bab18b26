package gate

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/syncline/syncline/filelock"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/sqlite"
)

// enterTimeout is long enough to wait out a restore that only tries the lock and is refused.
const enterTimeout = time.Second

// Files returns the back end of a data directory, and its gate. The gate is a
// file lock that writers share.
func Files(dir string) (store.Backend, *Gate) {
	path := filepath.Join(dir, "run", "writers.lock")
	gate := &Gate{admit: func(ctx context.Context, alone bool) (store.Lease, error) {
		if err := sqlite.PrepareLock(dir, path); err != nil {
			return nil, err
		}
		mode, wait, refusal := filelock.Read, enterTimeout, ErrShut
		if alone {
			mode, wait, refusal = filelock.Write, 0, errInUse
		}
		ctx, cancel := context.WithTimeoutCause(ctx, wait, refusal)
		defer cancel()
		lock, err := filelock.Acquire(ctx, path, mode)
		if refused, ok := errors.AsType[*filelock.WaitError](err); ok && errors.Is(err, refusal) {
			return nil, Blame(refusal, refused.Holders)
		}
		return filePass{lock}, err
	}}
	return files{guarded{sqlite.New(dir), gate}}, gate
}

// Blame adds to a refusal the process that is in the way, where the system tells.
func Blame(refusal error, holders filelock.Processes) error {
	if len(holders) == 0 || holders[0].PID == 0 {
		return refusal
	}
	return fmt.Errorf("%w (process %d)", refusal, holders[0].PID)
}

type files struct{ guarded }

// Close leaves the gate last, since closing a file writes its log into it.
func (b files) Close() error {
	defer b.gate.leave()
	return b.Backend.Close()
}

type filePass struct{ lock *filelock.Lock }

func (filePass) Lost() <-chan struct{} { return nil }

func (p filePass) Release() { _ = p.lock.Release() } // closing the file frees the lock whatever it reports
