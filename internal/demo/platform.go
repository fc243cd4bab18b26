package demo

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/syncline/syncline/internal/demo/sim"
)

// PlatformAddress is where the platform listens by default when it runs alone.
// It leaves a node's default port free.
const PlatformAddress = "127.0.0.1:7390"

// Platform serves a simulated platform of river gauges until ctx ends. It prints
// invitation before a command to try.
func Platform(ctx context.Context, address, invitation string, out io.Writer) error {
	const period = 10 * time.Second
	var group errgroup.Group
	// A whole number of periods keeps the readings' times the same after a restart.
	start := time.Now().Add(-2 * time.Hour).Truncate(period)
	url, err := startPlatform(
		ctx, &group, address, sim.Config{Devices: sim.Names("dam-", 3), Period: period, Start: start},
	)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, `A simulated platform is listening on %s
Its gauges dam-1, dam-2 and dam-3 report every %s. Ctrl-C ends it.
%s  syncline init '%[1]s/devices/dam-1/readings?start=%[4]s'
`, url, period, invitation, start.UTC().Format(time.RFC3339))
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// startPlatform serves in group until ctx ends.
func startPlatform(
	ctx context.Context, group *errgroup.Group, address string, platform sim.Config,
) (url string, err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: sim.New(platform), ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	group.Go(func() error { return server.Serve(listener) })
	return "http://" + listener.Addr().String(), nil
}
