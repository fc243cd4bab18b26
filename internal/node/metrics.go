package node

import (
	"context"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/flow"
	"github.com/syncline/syncline/internal/peer"
	"github.com/syncline/syncline/internal/peer/hub"
	"github.com/syncline/syncline/internal/server/metrics"
	"github.com/syncline/syncline/internal/sink"
	"github.com/syncline/syncline/internal/source/device"
	"github.com/syncline/syncline/internal/source/poll"
)

// Labels are names from the configuration, never a device's or an edge's. Any
// writer can make a collection, so those past this many are summed under one label.
const (
	maxLabelledCollections = 200
	otherCollections       = "_other"
)

// metrics gives the figures of Status, so that the two cannot disagree.
func (n *Node) metrics(ctx context.Context, m *metrics.Metrics) error {
	status, err := n.Status(ctx)
	if err != nil {
		return err
	}
	m.Family("syncline_info", "The node's name and version.").
		Sample(1, "node", status.Node, "version", n.identity().Software)
	m.Family("syncline_problems", "Problems that status lists.").Sample(float64(len(status.Problems)))
	if disk := status.Disk; disk.Total > 0 {
		m.Family("syncline_disk_free_bytes", "Free space for the data directory.").Sample(float64(disk.Free))
		m.Family("syncline_disk_size_bytes", "Size of the data directory's file system.").Sample(float64(disk.Total))
		m.Family("syncline_intake_paused", "Whether new records are refused for lack of space.").
			Sample(metrics.Flag(disk.Paused))
	}
	collectionMetrics(m, status.Collections)
	sourceMetrics(m, status.Sources)
	flowMetrics(m, status.Flows)
	peerMetrics(m, slices.DeleteFunc(status.Peers, func(p peer.Status) bool { return !p.Configured }))
	edgeMetrics(m, status.Edges)
	sinkMetrics(m, status.Sinks)
	return nil
}

// labelled returns a function that adds the family syncline_KIND_NAME, with a sample for each item.
func labelled[T any](
	m *metrics.Metrics, kind string, items []T, label func(T) string,
) func(name, help string, value func(T) float64) {
	return func(name, help string, value func(T) float64) {
		m.Family("syncline_"+kind+"_"+name, help)
		for _, item := range items {
			m.Sample(value(item), kind, label(item))
		}
	}
}

func collectionMetrics(m *metrics.Metrics, collections []CollectionStatus) {
	type collection = CollectionStatus
	if len(collections) > maxLabelledCollections {
		other := collection{Name: otherCollections}
		for _, c := range collections[maxLabelledCollections:] {
			other.Records, other.Bytes, other.Conflicts = other.Records+c.Records, other.Bytes+c.Bytes, other.Conflicts+c.Conflicts
			if c.ChangedAt.After(other.ChangedAt) {
				other.ChangedAt = c.ChangedAt
			}
		}
		collections = append(collections[:maxLabelledCollections], other)
	}
	add := labelled(m, "collection", collections, func(c collection) string { return c.Name })
	add("records", "Records held.", func(c collection) float64 { return float64(c.Records) })
	add("bytes", "Size of the records' ids and data.", func(c collection) float64 { return float64(c.Bytes) })
	add("conflicts", "Records in conflict.", func(c collection) float64 { return float64(c.Conflicts) })
	add(
		"last_change_timestamp_seconds", "When a record last changed.",
		func(c collection) float64 { return metrics.Timestamp(c.ChangedAt) },
	)
}

func sourceMetrics(m *metrics.Metrics, sources []poll.Status) {
	type source = poll.Status
	m.Family("syncline_source_devices", "Devices in each state.")
	for _, s := range sources {
		for _, state := range device.States {
			m.Sample(float64(s.States[state]), "source", s.Name, "state", string(state))
		}
	}
	add := labelled(m, "source", sources, func(s source) string { return s.Name })
	add("failing", "Whether the last query failed.", func(s source) float64 { return metrics.Flag(s.IsFailing()) })
	add(
		"down", "Whether the platform fails as a whole.",
		func(s source) float64 { return metrics.Flag(!s.DownSince.IsZero()) },
	)
	add("requests_total", "Requests made to the platform.", func(s source) float64 { return float64(s.Requests) })
	add("aside_rows", "Rows set aside.", func(s source) float64 { return float64(s.Aside) })
	add(
		"history_ratio", "Share of the devices' past that has been fetched.",
		func(s source) float64 { return s.History },
	)
	add(
		"last_success_timestamp_seconds", "When a query last succeeded.",
		func(s source) float64 { return metrics.Timestamp(s.LastSuccess) },
	)
	add(
		"newest_reading_timestamp_seconds", "When the newest reading was measured.",
		func(s source) float64 { return metrics.Timestamp(s.Newest) },
	)
}

func flowMetrics(m *metrics.Metrics, flows []flow.Overview) {
	type overview = flow.Overview
	add := labelled(m, "flow", flows, func(f overview) string { return f.Name })
	add("runs_total", "Runs begun.", func(f overview) float64 { return float64(f.Runs) })
	add("failures_total", "Runs that failed.", func(f overview) float64 { return float64(f.Failures) })
	add(
		"missed_deadlines_total", "Runs that missed the deadline.",
		func(f overview) float64 { return float64(f.MissedDeadlines) },
	)
	add(
		"failing", "Whether the last run failed.",
		func(f overview) float64 { return metrics.Flag(f.Last != nil && f.Last.Status == flow.Failed) },
	)

	finished := slices.DeleteFunc(flows, func(f overview) bool { return f.Last == nil || f.Last.FinishedAt.IsZero() })
	add = labelled(m, "flow", finished, func(f overview) string { return f.Name })
	add("last_run_seconds", "How long the last run took.", func(f overview) float64 { return f.Last.Total.Float() })
	add(
		"last_run_wait_seconds", "How long the last run's services waited for locks.",
		func(f overview) float64 { return f.Last.Sync.Float() },
	)
}

func peerMetrics(m *metrics.Metrics, peers []peer.Status) {
	add := labelled(m, "peer", peers, func(p peer.Status) string { return p.Name })
	add(
		"failing", "Whether the last attempt to sync failed.",
		func(p peer.Status) float64 { return metrics.Flag(p.Error != "") },
	)
	add("backlog_records", "Changes yet to be sent.", func(p peer.Status) float64 { return float64(p.Records) })
	add("aside_records", "Records that either side refused.", func(p peer.Status) float64 { return float64(p.Refused) })
	add(
		"last_success_timestamp_seconds", "When a sync last succeeded.",
		func(p peer.Status) float64 { return metrics.Timestamp(p.LastSuccess) },
	)
}

func edgeMetrics(m *metrics.Metrics, edges []hub.Edge) {
	var following, away, unseen, largest float64
	var oldest time.Time
	for _, edge := range edges {
		switch {
		case edge.Following:
			following++
		case edge.LastContact.IsZero():
			unseen++
			continue // the token may be a plain client's, which is owed nothing
		default:
			away++
			if oldest.IsZero() || edge.LastContact.Before(oldest) {
				oldest = edge.LastContact
			}
		}
		var backlog float64
		for _, c := range edge.Collections {
			backlog += float64(c.Records)
		}
		largest = max(largest, backlog)
	}
	m.Family("syncline_edges", "Nodes that dial this one, in each state.")
	m.Sample(following, "state", "following")
	m.Sample(away, "state", "away")
	m.Sample(unseen, "state", "unseen")
	m.Family("syncline_edges_largest_backlog_records", "Changes that the edge furthest behind has yet to receive.").
		Sample(largest)
	m.Family(
		"syncline_edges_oldest_contact_timestamp_seconds", "Last contact of the edge that has been away longest.",
	).Sample(metrics.Timestamp(oldest))
}

func sinkMetrics(m *metrics.Metrics, sinks []sink.Status) {
	add := labelled(m, "sink", sinks, func(s sink.Status) string { return s.Name })
	add(
		"failing", "Whether the last delivery failed.",
		func(s sink.Status) float64 { return metrics.Flag(s.IsFailing()) },
	)
	add("delivered_total", "Changes delivered.", func(s sink.Status) float64 { return float64(s.Delivered) })
	add("backlog_records", "Changes yet to be delivered.", func(s sink.Status) float64 { return float64(s.Backlog) })
	add("aside_records", "Records set aside.", func(s sink.Status) float64 { return float64(s.SetAside) })
	add(
		"last_success_timestamp_seconds", "When a delivery last succeeded.",
		func(s sink.Status) float64 { return metrics.Timestamp(s.LastSuccess) },
	)
	add(
		"waiting_since_timestamp_seconds", "When the oldest waiting change was stored.",
		func(s sink.Status) float64 { return metrics.Timestamp(s.WaitingSince) },
	)
}
