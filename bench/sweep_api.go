package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/syncline/syncline/client"
)

func init() { registerSweepOnBothStores("api", usualRecords, sweepAPI) }

func sweepAPI(s *sweep) {
	n, page := s.newNode(""), min(s.size, 100)
	n.serve(flat)
	n.timeServer(operation{workload: linear, line: "PUT /river/transactions # all, by 1,000"}, n.putAll)
	n.timeServer(operation{workload: linear, line: "GET /river/records # all, by the Go client"}, n.getAll)
	n.time([]operation{
		{flat, "login", "http://", 1},
		{flat, "GET /-/healthy", "200 OK", 1},
		{flat, "GET /-/ready", "200 OK", 1},
		{flat, "GET /", "<html", 1},
		{flat, "GET /-/page/app.js", "import", some},
		{flat, "GET /-/openapi.json", `"openapi"`, 1},
		{flat, "GET /-/collections", "river", 1},
		{flat, "GET /-/status", fmt.Sprintf(`"records":%d,`, s.size), 1},
		{flat, "GET /-/metrics", `syncline_collection_records{collection="river"}`, 1},
		{flat, "GET /river/transactions?limit=100", "itemId", page},
		{flat, "GET /river/transactions?limit=100&include=data", "firmware", page},
		{flat, "GET /river/transactions?earliest=2200-01-01T00:00:00Z", "itemId", 0},
		{flat, "GET /river/transactions?prefix=" + firstID, "itemId", 1},
		{flat, "GET /river/transactions?earliest=2200-01-01T00:00:00Z&wait=1 # a long poll", "itemId", 0},
		{flat, "GET /river/records?limit=100", "itemId", page},
		{flat, "GET /river/records?prefix=" + firstID, "itemId", 1},
		{flat, "GET /river/records/" + firstID, "firmware", 1},
		{flat, "GET /river/conflicts", "versions", 0},
		{flat, `PUT /river/records/extra {"n":1}`, "201 Created", 1},
		{flat, "DELETE /river/records/extra", "204 No Content", 1},
		{
			flat,
			"PUT /river/transactions " + string(logBatch(sampleReadings(1000, false))) + " # 1,000",
			`"written":1000`,
			1,
		},
		{
			flat,
			"PUT /river/transactions +Prefer:respond-async " + string(logBatch(sampleReadings(1000, true))) +
				" # 1,000",
			"202 Accepted",
			1,
		},
	})
	n.timeViews([]view{{flat, "#/", "river"}})
}

func (n *sweptNode) putAll() (err error) {
	for done := 0; done < n.size && err == nil; done += 1000 {
		batch := make([]sampleReading, min(1000, n.size-done))
		for i := range batch {
			batch[i] = storedReading(done + i)
		}
		err = n.send(
			request{method: http.MethodPut, path: "/river/transactions", body: string(logBatch(batch))}, io.Discard,
		)
	}
	return err
}

func (n *sweptNode) getAll() error {
	node, err := client.New(n.url, n.token, client.Options{})
	if err != nil {
		return err
	}
	count := 0
	for _, err = range node.Records(context.Background(), "river", client.Range{}) {
		count++
	}
	if err != nil || count != n.size {
		return errors.Join(err, fmt.Errorf("%d records came", count))
	}
	return nil
}
