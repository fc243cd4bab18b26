// Package client reads, writes and follows the collections of a Syncline node
// over its HTTP API.
//
// Records' data passes through as json.RawMessage, byte for byte. A refusal by
// the node is a *Problem. Calls have no time limit but their context's, and are
// safe to repeat.
package client

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/server/rest"
)

// A Problem is the node's refusal. Status is the HTTP status and Detail the
// cause; with 409, Conflicts lists the ids whose base was stale.
type Problem = rest.Problem

// Options adjust how the node is reached. InsecureHTTP allows http:// to other
// machines, and CAFile names a private authority of a reverse proxy.
type Options = auth.DialOptions

// A Client talks to one node. It is safe for concurrent use.
type Client struct {
	endpoint *auth.Endpoint
}

// New returns a client of the node at nodeURL. Over TLS it trusts the key that
// the token pins, so a node's own certificate needs no set-up.
func New(nodeURL, accessToken string, options Options) (*Client, error) {
	endpoint, err := auth.Dial(nodeURL, accessToken, options)
	if err != nil {
		return nil, err
	}
	return &Client{endpoint: endpoint}, nil
}

// Close ends the client's idle connections.
func (c *Client) Close() { c.endpoint.Client.CloseIdleConnections() }

// verbatim keeps raw JSON as it is written.
var verbatim = json.JoinOptions(jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true))

// A call is one request to a collection's resource.
type call struct {
	method     string
	collection string
	resource   string
	query      url.Values
	body       any
}

// do sends the call, and decodes the answer into reply unless that is nil.
func (c *Client) do(ctx context.Context, call call, reply any) (http.Header, error) {
	var body []byte
	if call.body != nil {
		var err error
		body, err = json.Marshal(call.body, verbatim)
		if err != nil {
			return nil, fmt.Errorf("encode the request: %w", err)
		}
	}
	target := c.endpoint.URL + "/" + url.PathEscape(call.collection) + "/" + call.resource + "?" + call.query.Encode()
	request, err := http.NewRequestWithContext(ctx, call.method, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.endpoint.Client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, rest.ProblemFrom(response)
	}
	if reply == nil {
		_, err = io.Copy(io.Discard, response.Body)
	} else {
		err = json.UnmarshalRead(response.Body, reply, verbatim)
	}
	if err != nil {
		return nil, fmt.Errorf("read the answer to %s %s: %w", call.method, request.URL.Path, err)
	}
	return response.Header, nil
}
