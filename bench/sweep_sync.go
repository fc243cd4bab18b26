package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/sqlite"
)

func init() {
	registerSweepOnBothStores("sync", usualRecords, sweepSync)
	registerSweep("edges", usualDevices/10, sweepEdges)
}

// sweepSync has a hub on the store under test, and edges on files.
func sweepSync(s *sweep) {
	hub, disputed := s.newNode(""), max(1, s.size/10)
	token := hub.prepare("token create edge --allow *:rw")
	narrow := hub.prepare("token create narrow --allow river:r:" + firstID)
	hub.serve(flat)
	edge := func(token string) *sweptNode {
		n := &sweptNode{sweep: s}
		s.step(func() (err error) {
			n.dir, err = s.newDir(fmt.Sprintf("peers: {hub: {url: %q, token: %q}}", hub.url, token))
			return err
		})
		return n
	}
	first := edge(token)
	first.fill("river", s.size, readingLine)
	first.time([]operation{
		{linear, "sync --json # push", fmt.Sprintf(`"sent": %d,`, s.size), some},
		{flat, "sync --json # nothing to do", `"sent": 0,`, some},
		{linear, "verify", "Equal to hub", 1},
		{flat, "status # an edge that is up to date", "hub", some},
	})
	second := edge(token)
	second.time([]operation{{linear, "sync --json # pull", fmt.Sprintf(`"received": %d`, s.size), some}})
	edge(
		narrow,
	).time(
		[]operation{{flat, "sync --json # first pull of a prefix with one record", `"received": 1`, some}},
	)

	first.fill("notes", disputed, numbered(`{"by":"edge"}`))
	hub.fill("notes", disputed, numbered(`{"by":"hub"}`))
	first.time([]operation{
		{linear, "sync # a conflict for each 10", "Synced with hub", 1},
		{linear, "conflicts notes", `"losing"`, disputed},
		{flat, "resolve notes " + randomID(0), `"losing"`, 1},
	})
	second.prepare("sync")
	hub.timeViews([]view{{flat, "#/conflicts", "Keep this version"}})
	hub.time([]operation{{flat, "GET /-/status # edges are up to date", `"token":"narrow"`, 1}})
	hub.prepare("token create away --allow river:r")
	hub.time([]operation{
		{flat, "GET /notes/conflicts?limit=20", `"losing"`, min(disputed, 20)},
		{flat, fmt.Sprintf(`POST /notes/resolve {"id":%q}`, randomID(0)), "200 OK", 1},
		{linear, "GET /-/edges # counts a backlog, up to 50,000", `"token":"away"`, 1},
	})
}

// sweepEdges has a hub whose edges are all away, with 50 setpoints waiting for each.
func sweepEdges(s *sweep) {
	hub := s.newNode("data: data")
	hub.fill(
		"setpoints", 50*s.size,
		func(i int) string { return fmt.Sprintf(`{"id":"gw-%d/%d","data":{"kw":5}}`, i%s.size, i) },
	)
	hub.serve(flat)
	s.step(func() (err error) {
		tokens := store.New(sqlite.New(filepath.Join(hub.dir, "data")), store.Options{})
		for i := 0; i < s.size && err == nil; i++ {
			_, err = newSimulatedEdge(tokens, hub.url, i) // for its token
		}
		return errors.Join(err, tokens.Close())
	})
	hub.time([]operation{
		{linear, "token list", "readings:rw", s.size},
		{linear, "status --json", `"token": "gw-`, s.size},
		{linear, "GET /-/edges", `"setpoints"`, s.size},
		{linear, "GET /-/metrics", fmt.Sprintf("{state=\"unseen\"} %d\n", s.size), 1},
	})
	hub.timeViews([]view{{linear, "#/links", "gw-0"}})
}
