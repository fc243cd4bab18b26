package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/peer/feed"
	"github.com/syncline/syncline/internal/peer/hub"
	"github.com/syncline/syncline/internal/source/poll"
)

func printSourceStatus(w io.Writer, status *node.Status) {
	t := newTable("SOURCE", "DEVICES", "FAILING", "ASIDE", "HISTORY", "NEWEST READING", "LAST SUCCESS", "NEXT QUERY")
	for _, s := range status.Sources {
		t.add(s.Name, count(s.Devices), count(s.Failing), count(s.Aside), historyShare(&s),
			relative(s.Newest), relative(s.LastSuccess), relative(s.NextQuery))
	}
	t.section(w)
}

func printFlowStatus(w io.Writer, status *node.Status) {
	flows := newTable("FLOW", "LAST RUN", "STARTED", "TOOK", "NEXT", "RUNS", "FAILED", "LATE")
	for _, f := range status.Flows {
		state, started, took, next := "-", "never", "-", "-"
		if f.Last != nil {
			state, started, took = string(f.Last.Status), relative(f.Last.StartedAt), f.Last.Total.String()+" s"
		}
		if !f.Next.IsZero() {
			next = relative(f.Next)
		}
		flows.add(f.Name, state, started, took, next, count(f.Runs), count(f.Failures), count(f.MissedDeadlines))
	}
	flows.section(w)

	locks := newTable("LOCK", "HELD BY", "WAITING")
	for _, lock := range status.Locks {
		locks.add(lock.Collection, lock.Holders.String(), lock.Waiters.String())
	}
	locks.section(w)
}

func printPeerStatus(w io.Writer, status *node.Status) {
	peers := newTable("PEER", "STATE", "LAST SUCCESS", "TO SEND", "SET ASIDE")
	for _, p := range status.Peers {
		state := describeConnection(p.Following)
		if p.Error != "" || len(p.Stopped) > 0 {
			state = "failing"
		}
		peers.add(p.Name, state, relative(p.LastSuccess), describeBacklog(p.Backlog), count(p.Refused))
	}
	peers.section(w)

	edges := newTable("EDGE", "STATE", "LAST CONTACT", "VERSION", "YET TO RECEIVE")
	for _, edge := range status.Edges {
		edges.add(
			edge.Name, describeConnection(edge.Following), relative(edge.LastContact), cmp.Or(edge.Version, "-"),
			describeLack(edge),
		)
	}
	edges.section(w)
}

func describeConnection(following bool) string {
	if following {
		return "following"
	}
	return "not connected"
}

func describeBacklog(b feed.Backlog) string {
	if b.AtMost {
		return "up to " + count(b.Records)
	}
	return count(b.Records)
}

func describeLack(edge hub.Edge) string {
	var parts []string
	for _, c := range edge.Collections {
		c.Records += int64(c.Refused)
		if c.Error != "" {
			parts = append(parts, "an unknown part of "+c.Name)
		} else if c.Records > 0 {
			parts = append(parts, describeBacklog(c.Backlog)+" of "+c.Name)
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing")
}

func printSinkStatus(w io.Writer, status *node.Status) {
	sinks := newTable("SINK", "COLLECTION", "WAITING", "SET ASIDE", "LAST SUCCESS", "LAST ERROR", "DESTINATION")
	for _, s := range status.Sinks {
		sinks.add(
			s.Name, s.Collection, count(s.Backlog), count(s.SetAside), relative(s.LastSuccess), relative(s.LastErrorAt),
			s.Destination,
		)
	}
	sinks.section(w)
}

func printDiskStatus(w io.Writer, status *node.Status) {
	kept := newTable("COLLECTION", "KEEP", "PRUNED", "HELD BY")
	for _, report := range status.Keep {
		at := slices.IndexFunc(
			status.Collections, func(c node.CollectionStatus) bool { return c.Name == report.Collection },
		)
		if at >= 0 {
			kept.add(
				report.Collection, report.Keep, count(status.Collections[at].Pruned.Records),
				node.DescribeClaims(report),
			)
		}
	}
	kept.section(w)
	if disk := status.Disk; disk.Total > 0 {
		fmt.Fprintf(
			w,
			"\nDisk: %s of %s free; intake pauses below %s.\n",
			humanize.IBytes(
				uint64(disk.Free),
			),
			humanize.IBytes(uint64(disk.Total)),
			humanize.IBytes(uint64(disk.Reserve)),
		)
	}
}

// historyShare never rounds a history that lacks readings up to 100%.
func historyShare(s *poll.Status) string {
	percent := 100 * s.History
	if s.Incomplete > 0 {
		percent = min(percent, 99)
	}
	return fmt.Sprintf("%.0f%%", percent)
}
