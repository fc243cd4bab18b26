//go:build linux

package main

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"text/template"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/syncline/syncline/internal/testkit/faultproxy"
	"github.com/syncline/syncline/internal/testkit/servers"
	"github.com/syncline/syncline/test/soak/wallclock"
)

//go:embed edge.yaml hub.yaml
var configFiles embed.FS

var configs = template.Must(template.ParseFS(configFiles, "*.yaml"))

var edgeNames = [2]string{"edge-1", "edge-2"}

// delivered are the collections that reach the sinks.
var delivered = []string{"readings", "levels", totalsOf(edgeNames[0]), totalsOf(edgeNames[1])}

func totalsOf(edge string) string { return "totals-" + edge }

// The line is everything that runs. Each edge polls a platform of its own,
// pushes to both hubs, and pulls the other edge's totals from one of them.
type line struct {
	options
	dir, binary string
	fail        func(error)

	edges []*edge
	hubs  []*hub
	nodes []*node
	links []namedLink
	// cleanups run last to first.
	cleanups []func() error
}

type edge struct {
	*node
	platform *platform
	pulls    string
}

type hub struct {
	*node
	token string
	// sink is the URL of the schema that the hub delivers to.
	sink string
}

type namedLink struct {
	*faultproxy.Proxy
	name string
}

func (l *line) start(ctx context.Context) error {
	if err := errors.Join(l.addHub("hub-sqlite", false), l.addHub("hub-postgres", true)); err != nil {
		return err
	}
	for i := range edgeNames {
		if err := l.addEdge(i); err != nil {
			return err
		}
	}
	for _, n := range l.nodes {
		if err := n.restart(ctx, syscall.SIGKILL, func() error { return nil }); err != nil {
			return err
		}
	}
	return nil
}

func (l *line) addHub(name string, onPostgres bool) error {
	n, err := l.addNode(name, !onPostgres)
	if err != nil {
		return err
	}
	h := &hub{node: n}
	l.hubs = append(l.hubs, h)
	config := struct {
		Name, Store, Sink string
		Collections       []string
	}{Name: name, Collections: delivered}
	if h.sink, config.Sink, err = l.addSchema(name + " to its sink"); err != nil {
		return err
	}
	if onPostgres {
		if n.store, config.Store, err = l.addSchema(name + " to its store"); err != nil {
			return err
		}
	}
	if err := n.configure("hub.yaml", config); err != nil {
		return err
	}
	token, err := n.run("token", "create", "edges", "--allow", "*:rw")
	h.token = string(token)
	return err
}

func (l *line) addEdge(i int) error {
	name, paged := edgeNames[i], i == 1
	n, err := l.addNode(name, true)
	if err != nil {
		return err
	}
	e := &edge{node: n, platform: newPlatform(name, 2*l.seed+uint64(i), paged), pulls: totalsOf(edgeNames[1-i])}
	l.edges = append(l.edges, e)
	toPlatform, err := l.addLink(name+" to its platform", e.platform.server.Listener.Addr().String())
	if err != nil {
		return err
	}
	type peer struct{ Name, Addr, Token, Pull string }
	var peers []peer
	for _, h := range l.hubs {
		toHub, err := l.addLink(name+" to "+h.name, "")
		if err != nil {
			return err
		}
		h.inbound, peers = append(
			h.inbound, toHub,
		), append(
			peers, peer{Name: h.name, Addr: toHub.Addr(), Token: h.token},
		)
	}
	peers[i].Pull = e.pulls
	return n.configure("edge.yaml", struct {
		Name, Platform    string
		Paged             bool
		Erratic, Punctual []string
		Limit             int
		Period, Lookback  time.Duration
		Peers             []peer
	}{name, toPlatform.Addr(), paged, erratic, punctual, rowLimit, period, lookback, peers})
}

func (l *line) addNode(name string, withDisk bool) (n *node, err error) {
	n = &node{name: name, dir: filepath.Join(l.dir, name), binary: l.binary, fail: l.fail}
	if err := os.Mkdir(n.dir, 0o700); err != nil {
		return nil, err
	}
	if n.clock, err = wallclock.Open(n.path("clock")); err != nil {
		return nil, err
	}
	if n.log, err = os.Create(n.path("log")); err != nil {
		return nil, err
	}
	l.nodes, l.cleanups = append(l.nodes, n), append(l.cleanups, n.log.Close)
	if withDisk {
		n.disk = disk(n.path("data"))
		if err := n.disk.mount(); err != nil {
			return nil, err
		}
		l.cleanups = append(l.cleanups, n.disk.unmount)
	}
	return n, nil
}

func (n *node) configure(file string, values any) error {
	var text bytes.Buffer
	if err := configs.ExecuteTemplate(&text, file, values); err != nil {
		return err
	}
	n.config = text.String()
	return n.reconfigure("")
}

func (l *line) addLink(name, target string) (*faultproxy.Proxy, error) {
	added, err := faultproxy.New(target)
	if err == nil {
		l.links = append(l.links, namedLink{added, name})
	}
	return added, err
}

// addSchema returns the URL of a new schema, and another by way of a new link.
// Sessions on that one carry the schema's name.
func (l *line) addSchema(linkName string) (direct, linked string, err error) {
	server, err := pgx.ParseConfig(l.postgres)
	if err != nil {
		return "", "", err
	}
	direct, drop, err := servers.NewSchema(l.postgres)
	if err != nil {
		return "", "", err
	}
	l.cleanups = append(l.cleanups, drop)
	via, err := l.addLink(linkName, net.JoinHostPort(server.Host, strconv.Itoa(int(server.Port))))
	if err != nil {
		return "", "", err
	}
	address, _ := url.Parse(direct) // NewSchema has parsed it
	query := address.Query()
	query.Set("application_name", query.Get("search_path"))
	address.Host, address.RawQuery = via.Addr(), query.Encode()
	return direct, address.String(), nil
}

// stop ends everything. With keep set, it leaves a copy of each disk in its node's directory.
func (l *line) stop(keep bool) error {
	var errs []error
	for _, n := range l.nodes {
		n.mu.Lock()
		errs = append(errs, n.end(syscall.SIGKILL))
		n.mu.Unlock()
		if keep && n.disk != "" {
			errs = append(errs, os.CopyFS(n.path("kept"), os.DirFS(string(n.disk))))
		}
	}
	for _, link := range l.links {
		link.Close()
	}
	for _, e := range l.edges {
		e.platform.server.Close()
	}
	for _, cleanup := range slices.Backward(l.cleanups) {
		errs = append(errs, cleanup())
	}
	return errors.Join(errs...)
}
