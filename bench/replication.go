package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/syncline/syncline/internal/link"
	"github.com/syncline/syncline/internal/proc"
)

func init() { register("replication", benchReplication) }

// benchReplication copies readings to an empty node, and from there to another.
func benchReplication(t *trial) error {
	readings := sampleReadings(t.scaled(100_000), true)
	note("readings", "%d of %d B", len(readings), len(readings[0].data))
	ours, err := replicate(t, "Syncline", readings)
	if err != nil {
		return err
	}
	atMost("on the wire, a reading", ours.bytes, 48, " B")

	interleaved := sampleReadings(len(readings), false)
	scattered, err := replicate(t, "Syncline, DEVICE/TIME ids", interleaved)
	if err != nil {
		return err
	}
	bare, err := bareSQLite(t, interleaved)
	if err != nil {
		return err
	}
	note("bare SQLite, DEVICE/TIME ids", "%.0f rows/s", bare)
	atLeast("slower direction, against bare SQLite", 100*min(scattered.push, scattered.pull)/bare, 60, "%")

	theirs, err := replicateCouch(t, readings)
	if theirs == (replication{}) || err != nil {
		return err
	}
	atLeast("push, against CouchDB", ours.push/theirs.push, 20, "x")
	atLeast("pull, against CouchDB", ours.pull/theirs.pull, 20, "x")
	return nil
}

// replication has records a second, and bytes a record in the costlier direction.
type replication struct{ push, pull, bytes float64 }

// A syncHub is a serving node that is reached through a relay which counts bytes.
type syncHub struct {
	*proc.Process
	dir, token string
	// url is the node's own, and relayed the relay's.
	url, relayed string
	relay        *link.Link
}

func (t *trial) startHub(config string) (h *syncHub, err error) {
	h = &syncHub{}
	if h.dir, err = t.newDir(config); err != nil {
		return nil, err
	}
	if h.token, err = t.output(h.dir, "token", "create", "edge", "--allow", "*:rw"); err != nil {
		return nil, err
	}
	if h.Process, h.url, err = t.serve(h.dir); err != nil {
		return nil, err
	}
	address, err := url.Parse(h.url)
	if err != nil {
		return nil, err
	}
	if h.relay, err = link.New(address.Host); err != nil {
		return nil, err
	}
	h.relayed = address.Scheme + "://" + h.relay.Addr()
	return h, nil
}

// newEdge returns the directory of a node that has the hub as its peer, through the relay.
func (t *trial) newEdge(h *syncHub) (string, error) {
	return t.newDir(fmt.Sprintf("peers:\n  hub:\n    url: %s\n    token: %s\n", h.relayed, h.token))
}

func (t *trial) importReadings(dir, collection string, readings []sampleReading) error {
	var lines []byte
	for _, r := range readings {
		lines = fmt.Appendf(lines, `{"id":%q,"data":%s}`+"\n", r.id, r.data)
	}
	if err := os.WriteFile(filepath.Join(dir, "readings.ndjson"), lines, 0o600); err != nil {
		return err
	}
	_, err := t.output(dir, "import", collection, "readings.ndjson")
	return err
}

func replicate(t *trial, label string, readings []sampleReading) (r replication, err error) {
	hub, err := t.startHub("")
	if err != nil {
		return r, err
	}
	defer hub.relay.Close()
	source, sourceErr := t.newEdge(hub)
	target, targetErr := t.newEdge(hub)
	if err := errors.Join(sourceErr, targetErr, t.importReadings(source, "readings", readings)); err != nil {
		return r, err
	}
	for _, leg := range []struct {
		name, dir string
		rate      *float64
	}{{"push", source, &r.push}, {"pull", target, &r.pull}} {
		before := hub.relay.Bytes()
		spent, err := measure(t.syncline(leg.dir, "sync"))
		if err != nil {
			return r, err
		}
		bytes := float64(hub.relay.Bytes()-before) / float64(len(readings))
		*leg.rate, r.bytes = spent.rate(len(readings)), max(r.bytes, bytes)
		note(label+", "+leg.name, "%.0f records/s, %.1f B each; the edge: %s", *leg.rate, bytes, spent)
	}
	sent, sentErr := t.output(source, "export", "readings")
	received, receivedErr := t.output(target, "export", "readings")
	if err := errors.Join(sentErr, receivedErr); err == nil && (sent != received || len(sent) < len(readings)*len(readings[0].data)) {
		return r, errors.New("the two edges' exports differ")
	}
	return r, errors.Join(sentErr, receivedErr, hub.Stop())
}

// bareSQLite returns the rate of durable batches of 5,000, with a look-up and a statement for each row.
func bareSQLite(t *trial, readings []sampleReading) (float64, error) {
	db, err := sqlite3.Open(filepath.Join(t.dir, "bare.db"))
	if err != nil {
		return 0, err
	}
	defer db.Close()
	if err := db.Exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 4000;
		CREATE TABLE records (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, data BLOB)`); err != nil {
		return 0, err
	}
	find, _, findErr := db.Prepare(`SELECT seq FROM records WHERE id = ?`)
	insert, _, insertErr := db.Prepare(`INSERT OR REPLACE INTO records (id, data) VALUES (?, ?)`)
	if err := errors.Join(findErr, insertErr); err != nil {
		return 0, err
	}
	defer find.Close()
	defer insert.Close()
	began := time.Now()
	for batch := range slices.Chunk(readings, 5000) {
		err := db.Exec("BEGIN")
		for _, r := range batch {
			err = errors.Join(err, find.BindText(1, r.id), find.Exec(), insert.BindText(1, r.id), insert.BindBlob(2, r.data), insert.Exec())
		}
		if err := errors.Join(err, db.Exec("COMMIT")); err != nil {
			return 0, err
		}
	}
	return cost{wall: time.Since(began)}.rate(len(readings)), nil
}

// A couchPair is two servers, of which the edge reaches the hub through a relay too.
type couchPair struct {
	edge, hub *couch
	relay     *link.Link
}

// startCouchPair returns nil if CouchDB is absent. The edge has the database "readings".
func (t *trial) startCouchPair() (p *couchPair, err error) {
	p = &couchPair{}
	if p.edge, err = t.startCouch(); p.edge == nil {
		return nil, err
	}
	if p.hub, err = t.startCouch(); err != nil {
		return nil, err
	}
	if p.relay, err = link.New(p.hub.address); err != nil {
		return nil, err
	}
	return p, p.edge.create("readings")
}

// replicate has the edge copy one database to another, which it creates.
func (p *couchPair) replicate(source, target string, continuous bool) error {
	body, err := json.Marshal(struct {
		Source     string `json:"source"`
		Target     string `json:"target"`
		Create     bool   `json:"create_target"`
		Continuous bool   `json:"continuous"`
	}{source, target, true, continuous})
	return errors.Join(err, p.edge.call(http.MethodPost, "_replicate", body, nil))
}

func (p *couchPair) local(database string) string   { return couchURL(p.edge.address, database) }
func (p *couchPair) relayed(database string) string { return couchURL(p.relay.Addr(), database) }

func replicateCouch(t *trial, readings []sampleReading) (r replication, err error) {
	pair, err := t.startCouchPair()
	if pair == nil {
		return r, err
	}
	defer pair.relay.Close()
	if err := errors.Join(err, pair.edge.load("readings", readings)); err != nil {
		return r, err
	}
	for _, leg := range []struct {
		name, source, target string
		rate                 *float64
	}{
		{"push", pair.local("readings"), pair.relayed("readings"), &r.push},
		{"pull", pair.relayed("readings"), pair.local("copy"), &r.pull},
	} {
		began, before := time.Now(), pair.relay.Bytes()
		if err := pair.replicate(leg.source, leg.target, false); err != nil {
			return r, err
		}
		*leg.rate = cost{wall: time.Since(began)}.rate(len(readings))
		note("CouchDB, "+leg.name, "%.0f records/s, %.1f B each", *leg.rate, float64(pair.relay.Bytes()-before)/float64(len(readings)))
	}
	return r, pair.edge.holds("copy", len(readings))
}
