package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// An Entry is a record as the log or a listing shows it.
type Entry struct {
	ID        string    `json:"itemId"`
	UpdatedAt time.Time `json:"updatedAt"`
	// Fingerprint is the Base of a change to this record.
	Fingerprint string `json:"fingerprint"`
	Deleted     bool   `json:"deleted"`
	// Priority is that of the node that wrote it.
	Priority int `json:"priority"`
	// Conflict is set while a concurrent version differs.
	Conflict bool            `json:"conflict"`
	Data     json.RawMessage `json:"data"`
}

// A Change writes Data, or deletes, provided that the record is still at Base.
type Change struct {
	ID      string          `json:"itemId"`
	Data    json.RawMessage `json:"data,omitzero"`
	Deleted bool            `json:"deleted,omitzero"`
	// Base is the fingerprint that the change replaces; empty for a new record.
	Base string `json:"base,omitzero"`
	// UpdatedAt is the node's time unless it is set.
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
}

func recordCall(method, collection, id string) call {
	return call{method: method, collection: collection, resource: "records/", query: url.Values{"id": {id}}}
}

// Get returns a record's data and fingerprint. An absent or deleted record is
// a Problem with status 404.
func (c *Client) Get(ctx context.Context, collection, id string) (data json.RawMessage, fingerprint string, err error) {
	header, err := c.do(ctx, recordCall(http.MethodGet, collection, id), &data)
	return data, strings.Trim(header.Get("ETag"), `W/"`), err
}

// Put sets a record to a JSON object, whatever it held. To replace only what
// you have read, use Apply.
func (c *Client) Put(ctx context.Context, collection, id string, data json.RawMessage) error {
	put := recordCall(http.MethodPut, collection, id)
	put.body = data
	_, err := c.do(ctx, put, nil)
	return err
}

// Delete deletes a record, if it exists.
func (c *Client) Delete(ctx context.Context, collection, id string) error {
	_, err := c.do(ctx, recordCall(http.MethodDelete, collection, id), nil)
	return err
}

// Apply makes all of the changes, durably, or none. A stale Base is a Problem
// with status 409.
func (c *Client) Apply(ctx context.Context, collection string, changes ...Change) error {
	body := struct {
		Entries []Change `json:"entries"`
	}{changes}
	_, err := c.do(ctx, call{method: http.MethodPut, collection: collection, resource: "transactions", body: body}, nil)
	return err
}

// A Range selects ids, which compare as bytes. An empty field sets no bound.
type Range struct {
	Prefix string
	// From is included, and To is not.
	From, To string
}

// Records yields the live records in a range, with their data, by id. It stops
// after an error.
func (c *Client) Records(ctx context.Context, collection string, ids Range) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for page := (Page{More: true}); page.More; {
			var err error
			page, err = c.page(ctx, collection, "records",
				url.Values{"prefix": {ids.Prefix}, "from": {ids.From}, "to": {ids.To}, "after": {page.Cursor}})
			if err != nil {
				yield(Entry{}, err)
				return
			}
			for _, entry := range page.Entries {
				if !yield(entry, nil) {
					return
				}
			}
		}
	}
}
