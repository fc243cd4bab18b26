package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/peer"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/version"
)

// refusedPause keeps an edge whose token is refused from wearing out its link.
const refusedPause = time.Minute

func (n *Node) peerJobs() (jobs []job.Job, _ error) {
	var errs []error
	for name, p := range n.Config.Peers.All() {
		errs = append(errs, config.At(checkPeer(p), "peers", name))
		jobs = append(
			jobs,
			job.Job{
				Name:      "peer/" + name,
				Exclusive: true,
				Run:       func(ctx context.Context) error { return n.follow(ctx, name, p) },
			},
		)
	}
	return jobs, errors.Join(errs...)
}

func checkPeer(p config.Peer) error {
	text, err := peerToken(p)
	if err == nil {
		_, err = auth.Dial(p.URL, text.Reveal(), dialOptions(p))
	}
	_, unreadable := errors.AsType[*os.PathError](err)
	switch {
	case text == "" || errors.Is(err, auth.ErrMalformed):
		if p.TokenFile != "" {
			return config.At(err, "token_file")
		}
		return config.At(err, "token")
	case unreadable:
		return config.At(err, "ca_file")
	}
	return config.At(err, "url")
}

func peerToken(p config.Peer) (config.Secret, error) {
	if p.TokenFile == "" {
		return p.Token, nil
	}
	content, err := os.ReadFile(string(p.TokenFile))
	if err != nil {
		return "", fmt.Errorf("read the token: %w", err)
	}
	return config.Secret(strings.TrimPrefix(string(content), "\uFEFF")), nil
}

func dialOptions(p config.Peer) auth.DialOptions {
	options := auth.DialOptions{InsecureHTTP: p.InsecureHTTP, CAFile: string(p.CAFile)}
	for _, pin := range p.TLS.Pin {
		options.Fingerprints = append(options.Fingerprints, pin)
	}
	return options
}

// follow reads the token afresh each time, so a new one needs no restart.
func (n *Node) follow(ctx context.Context, name string, p config.Peer) error {
	link, err := n.OpenLink(ctx, name, p)
	if err != nil {
		return err
	}
	defer link.Close()
	err = link.Follow(ctx)
	if _, refused := errors.AsType[*rest.Problem](err); refused {
		_ = job.Sleep(ctx, refusedPause)
	}
	return err
}

// OpenLink prepares a link to a peer. name is empty if it is not a configured one.
func (n *Node) OpenLink(ctx context.Context, name string, p config.Peer) (link *peer.Link, err error) {
	settings := n.peerSettings(name, p)
	settings.Token, err = peerToken(p)
	if err != nil {
		return nil, err
	}
	return peer.Open(ctx, n.Store, settings)
}

// peerSettings leaves out the token.
func (n *Node) peerSettings(name string, p config.Peer) peer.Settings {
	settings := peer.Settings{
		Name:        name,
		URL:         p.URL,
		DialOptions: dialOptions(p),
		Heartbeat:   p.Heartbeat.Std(),
		Identity:    n.identity(),
		Log:         n.Log,
	}
	for collection, c := range p.Collections.All() {
		settings.Selection = append(
			settings.Selection,
			peer.Choice{Collection: collection, Direction: c.Direction, Prefix: c.IDPrefix(n.Config.Node)},
		)
	}
	return settings
}

func (n *Node) identity() wire.Identity {
	return wire.Identity{Node: n.Config.Node, Software: version.String()}
}
