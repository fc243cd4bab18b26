package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/peer"
	"github.com/syncline/syncline/internal/peer/hub"
	"github.com/syncline/syncline/internal/source/ingest"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/sqlite"
	"github.com/syncline/syncline/internal/upkeep/keep"
)

// Disk is the file system that holds the data directory.
type Disk struct {
	store.Space
	// Paused says that no new records are taken in, for less than Reserve is free.
	Paused  bool  `json:"paused"`
	Reserve int64 `json:"reserve"`
}

func (n *Node) diskJobs() (jobs []job.Job, _ error) {
	if !n.Store.Shared() {
		tend := func() { sqlite.TendBallast(string(n.Config.Data)) }
		jobs = append(
			jobs,
			job.Job{
				Name: "disk",
				Run:  func(ctx context.Context) error { return keep.Watch(ctx, n.Store, tend, n.Log) },
			},
		)
	}
	if n.prunes() {
		jobs = append(
			jobs,
			job.Job{
				Name:      "keep",
				Exclusive: true,
				Run:       func(ctx context.Context) error { return keep.Run(ctx, n.Kept, n.Log) },
			},
		)
	}
	return jobs, nil
}

func (n *Node) prunes() bool {
	return slices.ContainsFunc(
		n.Config.Collections, func(c config.Item[config.Collection]) bool { return !c.Value.Keep.IsZero() },
	)
}

// Kept returns the collections that exist and have a keep.
func (n *Node) Kept(ctx context.Context) (kept []keep.Collection, err error) {
	if !n.prunes() {
		return nil, nil
	}
	names, err := n.Store.Collections(ctx)
	for _, name := range names {
		if limit := n.Config.Collection(name).Keep; !limit.IsZero() {
			kept = append(kept, keep.Collection{
				Store:   n.Store,
				Name:    name,
				Keep:    limit,
				Claims:  func(ctx context.Context) ([]store.Claim, error) { return n.claims(ctx, name) },
				Dropped: func(tx *store.Tx, entries []store.Entry) error { return ingest.NotePruned(n.Config, name, tx, entries) },
			})
		}
	}
	return kept, err
}

// claims fails unless every reader can be accounted for.
func (n *Node) claims(ctx context.Context, collection string) ([]store.Claim, error) {
	flows, err := n.Flows()
	if err != nil {
		return nil, err
	}
	byFlows, flowErr := flows.Claims(ctx, collection)
	byPeers, peerErr := peer.Claims(ctx, n.Store, n.configuredPeers(), collection)
	byEdges, edgeErr := hub.Claims(ctx, n.Store, n.Tokens, collection, n.Config.Collection(collection).KeepIgnores)
	claims, errs := slices.Concat(byPeers, byEdges, byFlows), []error{flowErr, peerErr, edgeErr}
	for _, name := range n.Config.Sinks.Names() {
		s, err := n.Sink(name)
		if err == nil && s.Collection == collection {
			var claim store.Claim
			claim, err = s.Claim(ctx)
			claims = append(claims, claim)
		}
		errs = append(errs, err)
	}
	return claims, errors.Join(errs...)
}

func (n *Node) diskStatus(status *Status) {
	if now := n.Store.Now(); now.Before(timetext.EarliestClock) {
		status.report("clock", "it is not set: it reads "+now.UTC().Format(time.RFC3339),
			"Sync goes on. Polling, and flows that read by time, start by themselves once it is set.")
	}
	space := n.Store.Space()
	refusal := space.Admit(0)
	status.Disk = Disk{Space: space, Paused: refusal != nil, Reserve: space.Reserve()}
	if refusal != nil {
		status.report(
			"disk",
			"intake is paused, as "+refusal.Error(),
			"Polling, pulls and writes resume by themselves once there is space. Free some, or give collections a keep.",
		)
	}
}

func (n *Node) keepStatus(ctx context.Context, status *Status) {
	kept, err := n.Kept(ctx)
	status.reportFailure("keep", err)
	for _, c := range kept {
		survey, err := c.Survey(ctx)
		if err != nil {
			status.reportFailure("pruning of "+c.Name, err)
			continue
		}
		status.Keep = append(status.Keep, survey)
		if len(survey.ClaimedBy) > 0 {
			status.report(
				"collection "+c.Name,
				fmt.Sprintf("is past its keep of %s, and pruning waits for %s", survey.Keep, DescribeClaims(survey)),
				releaseAdvice(survey.ClaimedBy[0].By),
			)
		}
	}
}

// DescribeClaims names the first few readers that pruning waits for.
func DescribeClaims(report keep.Report) string {
	const most = 3
	var parts []string
	for _, claimed := range report.ClaimedBy[:min(most, len(report.ClaimedBy))] {
		records := english.Plural(int(claimed.Records), "record", "")
		if report.AtLeast {
			records = "at least " + records
		}
		parts = append(parts, fmt.Sprintf("%s (%s)", claimed.By, records))
	}
	if rest := len(report.ClaimedBy) - most; rest > 0 {
		parts = append(parts, english.Plural(rest, "other", ""))
	}
	return english.WordSeries(parts, "and")
}

func releaseAdvice(reader string) string {
	const lead = "The records stay until they have been received. "
	switch kind, name, _ := strings.Cut(reader, " "); kind {
	case "edge":
		return lead + "If " + name + " will never sync, revoke its token or list it under the collection's keep_ignores."
	case "peer":
		return lead + "If the peer is gone for good, take it out of the configuration and run: syncline sync --forget " + name
	case "sink":
		return lead + "Those that it has set aside stay too: syncline sink aside " + name
	}
	return lead + "A service's window also holds its records, so keep should be the longer."
}
