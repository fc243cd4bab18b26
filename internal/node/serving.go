package node

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/syncline/syncline/filelock"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store/gate"
	"github.com/syncline/syncline/internal/store/sqlite"
)

// servingJob holds a lease of its own for each process that serves a shared store.
const servingJob = "serve"

// admissionPatience outlasts those who only ask whether serve runs, and bounds
// the wait for a database that is away.
const admissionPatience = 2 * time.Second

// servingLock is held by the one process that serves a data directory.
func (n *Node) servingLock() string { return filepath.Join(string(n.Config.Data), "run", "serve.lock") }

// beginServing fails during a restore, or if the data directory is being served.
func (n *Node) beginServing(ctx context.Context) (end func(), err error) {
	taken := fmt.Errorf("serve is running on %s already: stop it first, or give this one another --data", n.Config.Data)
	ctx, cancel := context.WithTimeoutCause(ctx, admissionPatience, taken)
	defer cancel()
	err = n.Gate.Enter(ctx)
	if n.Store.Shared() && !errors.Is(err, gate.ErrShut) {
		return func() {}, nil // a database that is away is waited for, and the gate tried again
	} else if err != nil {
		return nil, err
	}
	if err := sqlite.PrepareLock(string(n.Config.Data), n.servingLock()); err != nil {
		return nil, err
	}
	lock, err := filelock.Acquire(ctx, n.servingLock(), filelock.Write)
	if refused, ok := errors.AsType[*filelock.WaitError](err); ok && errors.Is(err, taken) {
		return nil, gate.Blame(taken, refused.Holders)
	}
	return func() { _ = lock.Release() }, err
}

func (n *Node) servingJobs() ([]job.Job, error) {
	if !n.Store.Shared() {
		return nil, nil
	}
	return []job.Job{{Name: servingJob, Run: func(ctx context.Context) error {
		leased, release, err := n.Store.Lease(ctx, servingJob+"/"+rand.Text())
		if err != nil {
			return err
		}
		defer release()
		<-leased.Done()
		return context.Cause(leased)
	}}}, nil
}

// Serving reports whether some process is running serve on the node's store. It
// creates nothing, and those who ask at once do not take each other for serve.
func (n *Node) Serving(ctx context.Context) (bool, error) {
	if n.Store.Shared() {
		leases, err := n.Store.Leased(ctx, servingJob+"/")
		return len(leases) > 0, err
	}
	if _, err := os.Stat(n.servingLock()); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	now, giveUp := context.WithCancel(ctx)
	giveUp()
	lock, err := filelock.Acquire(now, n.servingLock(), filelock.Read)
	if _, held := errors.AsType[*filelock.WaitError](err); held {
		return true, nil
	} else if err != nil {
		return false, err
	}
	return false, lock.Release()
}
