package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/peer"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/testkit/proc"
)

func init() { register("idle", benchIdle) }

// packetHeaders is what IPv4 and TCP add to a packet and to its acknowledgement.
// The relay sees neither, and a metered link pays for both.
const packetHeaders = 2 * 52

// benchIdle measures what a link and a node cost while there is nothing to do.
func benchIdle(t *trial) error {
	request, err := nothingToSync(t)
	if err != nil {
		return err
	}
	beat, err := idleLink(t)
	if err != nil {
		return err
	}
	// A held request is renewed each hour: two packets, each in a TLS record.
	const day, tlsRecord = 24 * time.Hour, 22
	daily := (beat+packetHeaders)*float64(day/config.DefaultHeartbeat.Std()) +
		float64(day/wire.MaxWait)*(request+2*(packetHeaders+tlsRecord))
	note("a heartbeat, with TLS", "%.0f B, and %d B of TCP and IP", beat, packetHeaders)
	atMost("an idle link for a day, worked out from those", daily/1000, 300, " KB")
	return idleCouch(t)
}

// nothingToSync returns the bytes of a sync of 20 collections, with HTTP's.
func nothingToSync(t *trial) (float64, error) {
	hub, err := t.startHub("")
	if err != nil {
		return 0, err
	}
	defer hub.relay.Close()
	edge, err := t.newEdge(hub)
	for i := 0; i < 20 && err == nil; i++ {
		err = t.importReadings([]string{edge, hub.dir}[i%2], fmt.Sprint("readings-", i), sampleReadings(100, true))
	}
	_, syncErr := t.output(edge, "sync")
	before := hub.relay.Bytes()
	printed, againErr := t.output(edge, "sync", "--json")
	var report peer.Report
	if err := errors.Join(err, syncErr, againErr, json.Unmarshal([]byte(printed), &report)); err != nil {
		return 0, err
	}
	if len(report.Collections) != 20 {
		return 0, fmt.Errorf("%d collections were synced, not 20", len(report.Collections))
	}
	bytes := float64(hub.relay.Bytes() - before)
	atMost("nothing to sync, 20 collections", float64(report.Requests), 1, " requests")
	atMost("nothing to sync, 20 collections", bytes, 1500, " B")
	return bytes, nil
}

// idleLink returns the bytes of one heartbeat, and prints the memory of idle nodes.
func idleLink(t *trial) (float64, error) {
	hub, err := t.startHub("listen: {tls: true}\n")
	if err != nil {
		return 0, err
	}
	defer hub.relay.Close()
	dir, err := t.newDir(fmt.Sprintf("peers:\n  hub: {url: %q, token: %s, heartbeat: 200ms}\n", hub.relayed, hub.token))
	if err := errors.Join(err, t.importReadings(dir, "readings", sampleReadings(100, true))); err != nil {
		return 0, err
	}
	alone, err := t.newDir("")
	if err := errors.Join(err, t.importReadings(alone, "readings", sampleReadings(100, true))); err != nil {
		return 0, err
	}
	unlinked, _, aloneErr := t.serve(alone)
	edge, _, err := t.serve(dir)
	if err := errors.Join(aloneErr, err); err != nil {
		return 0, err
	}
	if !proc.Until(func() bool { printed, _ := t.output(hub.dir, "export", "readings"); return printed != "" }) {
		return 0, errors.New("the readings did not reach the hub")
	}
	time.Sleep(2 * time.Second)

	const beats = 20
	first := hub.relay.Bytes()
	for seen, last := 0, first; seen < beats; seen++ {
		if !proc.Until(func() bool { return hub.relay.Bytes() > last }) {
			return 0, errors.New("the heartbeats stopped")
		}
		last = hub.relay.Bytes()
	}
	beat := float64(hub.relay.Bytes()-first) / beats
	for i, node := range []*proc.Process{unlinked, edge, hub.Process} {
		resident, err := node.Memory()
		private, privateErr := node.PrivateMemory()
		if err := errors.Join(err, privateErr); err != nil {
			return 0, err
		}
		atMost(
			"idle memory, one collection, "+[]string{"no link", "a TLS edge", "its hub"}[i], mebibytes(resident), 25,
			" MiB",
		)
		note("of that, not the binary's own pages", "%.1f MiB", mebibytes(private))
	}
	return beat, nil
}

func idleCouch(t *trial) error {
	pair, err := t.startCouchPair()
	if pair == nil {
		return err
	}
	defer pair.relay.Close()
	push := func() error { return pair.replicate(pair.local("readings"), pair.relayed("readings"), false) }
	err = errors.Join(
		err, pair.edge.load("readings", sampleReadings(100, true)), push(), pair.hub.holds("readings", 100),
	)
	if err != nil {
		return err
	}
	before := pair.relay.Bytes()
	if err := push(); err != nil {
		return err
	}
	note("CouchDB, nothing to sync, 1 database, one way", "%d B", pair.relay.Bytes()-before)
	time.Sleep(2 * time.Second)
	resident, err := pair.hub.Memory()
	note("CouchDB, memory of an idle node", "%.1f MiB", mebibytes(resident))
	return err
}
