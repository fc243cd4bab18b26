package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/syncline/syncline/client"
	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/server/rest"
)

func init() { register("ingest", benchIngest) }

// benchIngest has one client send durable batches of 1,000 readings over HTTP.
func benchIngest(t *trial) error {
	readings := sampleReadings(t.scaled(100_000), true)
	ours, err := ingestIntoSyncline(t, readings)
	if err != nil {
		return err
	}
	note("Syncline", "%.0f records/s, %.1f MiB", ours.rate(len(readings)), mebibytes(ours.peak))

	peer, err := t.startCouch()
	if peer == nil {
		return err
	}
	if err := peer.create("readings"); err != nil {
		return err
	}
	theirs, err := sendBatches(readings, couchBatch, func(body []byte) error {
		return peer.call(http.MethodPost, "readings/_bulk_docs", body, nil)
	})
	if err := errors.Join(err, peer.holds("readings", len(readings))); err != nil {
		return err
	}
	theirs.peak, _ = peer.PeakMemory() // known on Linux only
	note("CouchDB", "%.0f records/s, %.1f MiB", theirs.rate(len(readings)), mebibytes(theirs.peak))
	atLeast("bulk ingest over HTTP, against CouchDB", theirs.wall.Seconds()/ours.wall.Seconds(), 8, "x")
	return nil
}

// sendBatches times the sending alone, one batch after another.
func sendBatches(readings []sampleReading, encode func([]sampleReading) []byte, send func([]byte) error) (cost, error) {
	var bodies [][]byte
	for batch := range slices.Chunk(readings, 1000) {
		bodies = append(bodies, encode(batch))
	}
	began := time.Now()
	for _, body := range bodies {
		if err := send(body); err != nil {
			return cost{}, err
		}
	}
	return cost{wall: time.Since(began)}, nil
}

func ingestIntoSyncline(t *trial, readings []sampleReading) (cost, error) {
	dir, err := t.newDir("")
	if err != nil {
		return cost{}, err
	}
	secret, err := t.output(dir, "token", "create", "bench", "--allow", "readings:rw")
	if err != nil {
		return cost{}, err
	}
	server, url, err := t.serve(dir)
	if err != nil {
		return cost{}, err
	}
	link, err := auth.Dial(url, secret, auth.DialOptions{})
	if err != nil {
		return cost{}, err
	}
	spent, err := sendBatches(readings, logBatch, func(body []byte) error { return putLog(link, body) })
	if err != nil {
		return cost{}, err
	}
	spent.peak, _ = server.PeakMemory() // known on Linux only
	return spent, checkHolds(url, secret, readings)
}

func logBatch(readings []sampleReading) []byte {
	entries := make([][]byte, len(readings))
	for i, r := range readings {
		entries[i] = fmt.Appendf(nil, `{"itemId":%q,"data":%s}`, r.id, r.data)
	}
	return fmt.Appendf(nil, `{"entries":[%s]}`, bytes.Join(entries, []byte(",")))
}

func putLog(link *auth.Endpoint, body []byte) error {
	request, err := http.NewRequest(http.MethodPut, link.URL+"/readings/transactions", bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := link.Client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return rest.ProblemFrom(response)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func checkHolds(url, secret string, readings []sampleReading) error {
	node, err := client.New(url, secret, client.Options{})
	if err != nil {
		return err
	}
	for entry, err := range node.Records(context.Background(), "readings", client.Range{}) {
		if err != nil {
			return err
		}
		if len(readings) == 0 || entry.ID != readings[0].id || !bytes.Equal(entry.Data, readings[0].data) {
			return fmt.Errorf("the node holds a wrong record %q", entry.ID)
		}
		readings = readings[1:]
	}
	if len(readings) > 0 {
		return fmt.Errorf("the node lacks %d readings", len(readings))
	}
	return nil
}
