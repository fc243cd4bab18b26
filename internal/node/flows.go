package node

import (
	"context"
	"fmt"

	"github.com/syncline/syncline/internal/flow"
	"github.com/syncline/syncline/internal/job"
)

// Flows returns a runner of the configured flows.
func (n *Node) Flows() (*flow.Runner, error) {
	runner, err := flow.New(n.Config, n.Store, n.Log)
	return runner, n.Config.Locate(err)
}

func (n *Node) flowJobs() ([]job.Job, error) {
	runner, err := n.Flows()
	var jobs []job.Job
	for _, f := range runner.Flows() {
		// A run takes the flow's lease, so that "flow run" can too.
		jobs = append(
			jobs,
			job.Job{Name: "flow/" + f.Name, Run: func(ctx context.Context) error { return runner.Follow(ctx, f) }},
		)
	}
	return jobs, err
}

func (n *Node) flowStatus(ctx context.Context, status *Status) {
	runner, err := n.Flows()
	if err != nil {
		status.reportFailure("flows", err)
		return
	}
	for _, f := range runner.Flows() {
		overview, err := runner.Overview(ctx, f)
		if err != nil {
			status.reportFailure("flow "+f.Name, err)
			continue
		}
		status.Flows = append(status.Flows, overview)
		if message := flowProblem(overview.Last); message != "" {
			status.report("flow "+overview.Name, fmt.Sprintf("run %d %s", overview.Last.Number, message),
				"See its services and their logs with: syncline flow show "+overview.Name)
		}
	}
	status.Locks = n.locks()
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
