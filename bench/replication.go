package main

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/ncruces/go-sqlite3"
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
	if err := errors.Join(
		sentErr, receivedErr,
	); err == nil &&
		(sent != received || len(sent) < len(readings)*len(readings[0].data)) {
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
	err = db.Exec(
		`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 4000;
		CREATE TABLE records (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, data BLOB)`,
	)
	if err != nil {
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
			err = errors.Join(
				err, find.BindText(1, r.id), find.Exec(), insert.BindText(1, r.id), insert.BindBlob(2, r.data),
				insert.Exec(),
			)
		}
		if err := errors.Join(err, db.Exec("COMMIT")); err != nil {
			return 0, err
		}
	}
	return cost{wall: time.Since(began)}.rate(len(readings)), nil
}
