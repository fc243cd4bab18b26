package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/syncline/syncline/filelock"
	"github.com/syncline/syncline/internal/flow"
	"github.com/syncline/syncline/internal/rest"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/sqlite"
)

// FlowsStatus is the flows' part of a Status.
type FlowsStatus struct {
	Flows []flow.Overview `json:"flows"`
	// Locks lists the collections whose lock someone holds or waits for.
	Locks []LockStatus `json:"locks"`
}

// LockStatus is the state of a collection's lock.
type LockStatus struct {
	Collection string `json:"collection"`
	filelock.State
}

// Flows returns a runner of the configured flows.
func (n *Node) Flows() (*flow.Runner, error) {
	runner, err := flow.New(n.Config, n.Store, n.Log)
	return runner, n.Config.Locate(err)
}

func (n *Node) flowJobs() ([]job, error) {
	runner, err := n.Flows()
	var jobs []job
	for _, f := range runner.Flows() {
		// A run takes the flow's lease, so that "flow run" can too.
		jobs = append(jobs, job{name: "flow/" + f.Name, run: func(ctx context.Context) error { return runner.Follow(ctx, f) }})
	}
	return jobs, err
}

func (n *Node) flowRoutes() []rest.Feature {
	runner, _ := n.Flows() // flowJobs reports the mistakes, and the node then does not start
	return []rest.Feature{runner.Routes()}
}

func (n *Node) flowStatus(ctx context.Context, status *Status) error {
	runner, err := n.Flows()
	if err != nil {
		return err
	}
	if status.Flows, err = runner.Overviews(ctx); err != nil {
		return err
	}
	for _, overview := range status.Flows {
		if message := flowProblem(overview.Last); message != "" {
			status.Problems = append(status.Problems, Problem{
				Subject: "flow " + overview.Name,
				Message: fmt.Sprintf("run %d %s", overview.Last.Number, message),
				Advice:  "See its services and their logs with: syncline flow show " + overview.Name,
			})
		}
	}
	status.Locks = n.locks()
	return nil
}

func flowProblem(last *flow.Run) string {
	switch {
	case last == nil:
		return ""
	case last.Status == flow.Failed:
		return "failed: " + last.Error
	case last.Status == flow.Interrupted:
		return "was interrupted; serve or flow run will resume it"
	case last.MissedDeadline:
		return fmt.Sprintf("took %v s, past its deadline of %g s", last.Total, last.Deadline.Float())
	case last.Unusable > 0:
		return fmt.Sprintf("skipped records that were expired or had unreadable times: %d", last.Unusable)
	}
	return ""
}

// LockPath returns the lock file of a collection, having created it.
func (n *Node) LockPath(collection string) (string, error) {
	if n.Config.Store != "" {
		return "", errors.New("collections in PostgreSQL have no lock files; use a flow, or the API's If-Match")
	}
	path := sqlite.LockPath(string(n.Config.Data), collection)
	return path, sqlite.PrepareLock(string(n.Config.Data), path)
}

// locks goes by the lock files, since a collection can be locked before its first write.
func (n *Node) locks() []LockStatus {
	dir := string(n.Config.Data)
	files, _ := os.ReadDir(dir) // there may be no data yet
	var paths []string
	for _, file := range files {
		if name, ok := strings.CutSuffix(file.Name(), ".lock"); ok && !store.IsSystem(name) {
			paths = append(paths, sqlite.LockPath(dir, name))
		}
	}
	states, err := filelock.Inspect(paths...)
	if err != nil {
		n.Log.Debug("cannot list the locks", "error", err)
	}
	locks := []LockStatus{}
	for _, path := range slices.Sorted(maps.Keys(states)) {
		locks = append(locks, LockStatus{strings.TrimSuffix(filepath.Base(path), ".lock"), states[path]})
	}
	return locks
}
