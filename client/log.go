package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// A LogQuery selects a page of a collection's log. Its zero value is the first.
type LogQuery struct {
	// After is the Cursor of the page before.
	After string
	// Earliest skips what the node stored before this time.
	Earliest time.Time
	Prefix   string
	// Limit is the most entries in the page; zero means the node's default.
	Limit int
	// Wait is how long the node may wait for a change when there is none.
	Wait time.Duration
}

// A Page is a stretch of the log. To see each change once, store Cursor in the
// same transaction as whatever you make of Entries.
type Page struct {
	Entries []Entry `json:"entries"`
	Cursor  string  `json:"cursor"`
	// More says that the next page is ready.
	More bool `json:"more"`
	// Restarted says that the log began again, because the node was restored
	// or the query covers more ids than the cursor did.
	Restarted bool `json:"restarted"`
}

// Log returns the latest change of each record, with its data, in the order in
// which the node stored them.
func (c *Client) Log(ctx context.Context, collection string, q LogQuery) (Page, error) {
	query := url.Values{"after": {q.After}, "prefix": {q.Prefix}, "wait": {q.Wait.String()}}
	if !q.Earliest.IsZero() {
		query.Set("earliest", q.Earliest.UTC().Format(time.RFC3339Nano))
	}
	if q.Limit != 0 {
		query.Set("limit", strconv.Itoa(q.Limit))
	}
	return c.page(ctx, collection, "transactions", query)
}

func (c *Client) page(ctx context.Context, collection, resource string, query url.Values) (Page, error) {
	query.Set("include", "data")
	var page Page
	_, err := c.do(ctx, call{method: http.MethodGet, collection: collection, resource: resource, query: query}, &page)
	return page, err
}
