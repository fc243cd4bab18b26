package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/syncline/syncline/client"
)

func init() { register("visible", benchVisible) }

// benchVisible times a write through one node's API until a long poll on its peer returns it.
func benchVisible(t *trial) error {
	readings := sampleReadings(t.scaled(500), true)
	ours, err := visibleInSyncline(t, readings)
	if err != nil {
		return err
	}
	atMost("write to visible, p99", ours, 10, " ms")
	theirs, err := visibleInCouch(t, readings)
	if theirs > 0 && err == nil {
		atMost("write to visible, p99, against CouchDB", ours/theirs, 0.5, "x")
	}
	return err
}

// timeVisible returns the 99th percentile in milliseconds. next waits for a change, and returns its id.
func timeVisible(
	label string, readings []sampleReading, write func(sampleReading) error, next func() (string, error),
) (float64, error) {
	var lags []float64
	for _, r := range readings {
		var reader errgroup.Group
		var seen time.Time
		reader.Go(func() error {
			id, err := next()
			seen = time.Now()
			if err == nil && id != r.id {
				err = fmt.Errorf("%s: %q became visible, not %q", label, id, r.id)
			}
			return err
		})
		time.Sleep(10 * time.Millisecond) // the poll is waiting by then
		began := time.Now()
		if err := errors.Join(write(r), reader.Wait()); err != nil {
			return 0, err
		}
		lags = append(lags, seen.Sub(began).Seconds()*1000)
	}
	lags = lags[min(1, len(lags)-1):] // the first sets the link up
	slices.Sort(lags)
	p99 := lags[len(lags)*99/100]
	note(label, "p50 %.1f ms, p99 %.1f ms", lags[len(lags)/2], p99)
	return p99, nil
}

// visibleInSyncline returns the figure of the slower direction.
func visibleInSyncline(t *trial, readings []sampleReading) (float64, error) {
	hub, err := t.startHub("")
	if err != nil {
		return 0, err
	}
	defer hub.relay.Close()
	dir, err := t.newEdge(hub)
	if err != nil {
		return 0, err
	}
	secret, tokenErr := t.output(dir, "token", "create", "bench", "--admin")
	_, edgeURL, serveErr := t.serve(dir)
	edge, edgeErr := client.New(edgeURL, secret, client.Options{})
	center, hubErr := client.New(hub.url, hub.token, client.Options{})
	if err := errors.Join(tokenErr, serveErr, edgeErr, hubErr); err != nil {
		return 0, err
	}
	between := func(label, collection string, from, to *client.Client) (float64, error) {
		ctx, cursor := context.Background(), ""
		write := func(r sampleReading) error { return from.Put(ctx, collection, r.id, r.data) }
		return timeVisible(label, readings, write, func() (string, error) {
			page, err := to.Log(ctx, collection, client.LogQuery{After: cursor, Wait: 30 * time.Second})
			cursor = page.Cursor
			if len(page.Entries) == 0 {
				return "", err
			}
			return page.Entries[0].ID, nil
		})
	}
	up, upErr := between("Syncline, edge to hub", "readings", edge, center)
	down, downErr := between("Syncline, hub to edge", "prices", center, edge)
	return max(up, down), errors.Join(upErr, downErr)
}

// visibleInCouch returns the figure of the faster direction, or zero if CouchDB is absent.
func visibleInCouch(t *trial, readings []sampleReading) (float64, error) {
	pair, err := t.startCouchPair()
	if pair == nil {
		return 0, err
	}
	defer pair.relay.Close()
	err = errors.Join(err, pair.hub.create("readings"), pair.hub.create("prices"), pair.edge.create("prices"),
		pair.replicate(pair.local("readings"), pair.relayed("readings"), true),
		pair.replicate(pair.relayed("prices"), pair.local("prices"), true))
	if err != nil {
		return 0, err
	}
	between := func(label, database string, from, to *couch) (float64, error) {
		since := "0"
		write := func(r sampleReading) error {
			return from.call(http.MethodPut, database+"/"+url.PathEscape(r.id), r.data, nil)
		}
		return timeVisible(label, readings, write, func() (string, error) {
			var changes struct {
				Results []struct{ ID string }
				Last    string `json:"last_seq"`
			}
			err := to.call(http.MethodGet, database+"/_changes?feed=longpoll&since="+since, nil, &changes)
			since = changes.Last
			if len(changes.Results) == 0 {
				return "", err
			}
			return changes.Results[0].ID, nil
		})
	}
	up, upErr := between("CouchDB, edge to hub", "readings", pair.edge, pair.hub)
	down, downErr := between("CouchDB, hub to edge", "prices", pair.hub, pair.edge)
	return min(up, down), errors.Join(upErr, downErr)
}
