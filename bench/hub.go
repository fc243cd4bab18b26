package main

import (
	"fmt"
	"net/url"

	"github.com/syncline/syncline/internal/testkit/faultproxy"
	"github.com/syncline/syncline/internal/testkit/proc"
)

// A syncHub is a serving node that is reached through a relay which counts bytes.
type syncHub struct {
	*proc.Process
	dir, token string
	// url is the node's own, and relayed the relay's.
	url, relayed string
	relay        *faultproxy.Proxy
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
	if h.relay, err = faultproxy.New(address.Host); err != nil {
		return nil, err
	}
	h.relayed = address.Scheme + "://" + h.relay.Addr()
	return h, nil
}

// newEdge returns the directory of a node that has the hub as its peer, through the relay.
func (t *trial) newEdge(h *syncHub) (string, error) {
	return t.newDir(fmt.Sprintf("peers:\n  hub:\n    url: %s\n    token: %s\n", h.relayed, h.token))
}
