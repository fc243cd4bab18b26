// Package demo runs the whole line on loopback: a simulated platform, an edge
// that polls it and runs the load-response flow, and a hub. Only the platform is
// made up; the nodes are real ones, set up by configuration files.
package demo

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	loadresponse "github.com/syncline/syncline/examples/load-response"
	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/node"
)

//go:embed edge.yaml
var edgeConfig string

const (
	anyPort   = "127.0.0.1:0"
	hubConfig = "node: hub\ndata: data\nlisten: " + anyPort + "\n"
	// exampleForecast is how the example runs its outside program, which needs Go.
	exampleForecast = "[go, run, ./forecast]"
)

// Options say where the demo runs.
type Options struct {
	// Listen is the edge's address.
	Listen string
	// Forecast is a command that runs loadresponse.Forecast.
	Forecast []string
	// Invitation is printed before the commands for the visitor to try.
	Invitation string
	Out        io.Writer
	Log        *slog.Logger
	// Announce tells how to reach the status page of the edge.
	Announce func(edge *node.Node, url string)
}

type demo struct {
	Options
	dir   string
	group *errgroup.Group
	nodes []*node.Node
}

// Run runs the demo until ctx ends, and leaves nothing behind.
func Run(ctx context.Context, options Options) (err error) {
	d := &demo{Options: options}
	d.dir, err = os.MkdirTemp("", "syncline-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(d.dir)
	group, running := errgroup.WithContext(ctx)
	d.group = group
	group.Go(func() error { return d.start(running) })
	err = group.Wait()
	for _, n := range d.nodes {
		err = errors.Join(err, n.Close())
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (d *demo) start(ctx context.Context) error {
	meters := sim.Config{Devices: sim.Names("meter-", 3), Period: 5 * time.Second, Start: time.Now().Add(-time.Hour)}
	platformURL, err := startPlatform(ctx, d.group, anyPort, meters)
	if err != nil {
		return err
	}
	hub, hubURL, err := d.startNode(ctx, "hub", hubConfig)
	if err != nil {
		return err
	}
	pass, err := hub.Tokens.Create(ctx, auth.Grant{Name: "edge", Rules: []auth.Rule{
		{Collection: "tariffs", Read: true},
		{Collection: "readings", Write: true},
		{Collection: "control", Write: true, Prefix: "edge/"},
	}})
	if err != nil {
		return err
	}
	forecast, err := json.Marshal(d.Forecast)
	if err != nil {
		return err
	}
	edge, edgeURL, err := d.startNode(ctx, "edge", strings.NewReplacer(
		"$LISTEN", d.Listen, "$PLATFORM", platformURL, "$HUB", hubURL, "$TOKEN", pass.Reveal(), exampleForecast,
		string(forecast),
	).Replace(edgeConfig+loadresponse.Config))
	if err != nil {
		return err
	}

	fmt.Fprintf(d.Out, `An edge polls three simulated meters, gets a tariff from a hub, works out load
limits in a flow of seven services, and syncs them up. Ctrl-C ends it.

The edge is listening on %s, and the hub is at %s.
%s  export SYNCLINE_CONFIG='%s'
  syncline status
  syncline export readings
  syncline flow show load-response

`, edgeURL, hubURL, d.Invitation, edge.Config.File())
	d.Announce(edge, edgeURL)
	fmt.Fprintln(d.Out)
	return narrate(ctx, d.Out, edge, hub)
}

// startNode returns once the node is listening.
func (d *demo) startNode(ctx context.Context, name, settings string) (n *node.Node, url string, err error) {
	path := filepath.Join(d.dir, name, config.DefaultFile)
	err = errors.Join(os.Mkdir(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(settings), 0o600))
	if err != nil {
		return nil, "", err
	}
	cfg, err := config.Load(path)
	if err != nil {
		return nil, "", err
	}
	n, err = node.Open(cfg, d.Log.With("node", name))
	if err != nil {
		return nil, "", err
	}
	d.nodes = append(d.nodes, n)
	listening := make(chan string, 1)
	n.Listening = func(_ *node.Node, url string) { listening <- url }
	d.group.Go(func() error { return n.Serve(ctx) })
	select {
	case url := <-listening:
		return n, url, nil
	case <-ctx.Done():
		return nil, "", context.Cause(ctx)
	}
}
