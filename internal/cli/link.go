package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/record"
)

// linkFlags say how to reach a peer, and what to cover.
type linkFlags struct {
	direction, prefix string
	tokenFile, caFile string
	insecureHTTP      bool
	heartbeat         config.Duration
}

func (f *linkFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.direction, "direction", "", "push, pull or both (default both)")
	flags.StringVar(&f.prefix, "prefix", "", "only the ids that start with `TEXT`")
	flags.StringVar(&f.tokenFile, "token-file", "", "read the token from `FILE`, not from SYNCLINE_TOKEN")
	flags.StringVar(&f.caFile, "ca-file", "", "trust the authorities in `FILE`, where a proxy ends TLS")
	flags.BoolVar(&f.insecureHTTP, "insecure-http", false, "allow http:// to another machine, which exposes the token")
}

// linkArgs accepts [PEER [COLLECTION...]].
func linkArgs(_ *cobra.Command, args []string) error {
	return checkCollections(args[min(1, len(args)):])
}

func checkCollections(names []string) error {
	var errs []error
	for _, name := range names {
		errs = append(errs, record.CheckCollection(name))
	}
	return errors.Join(errs...)
}

// peers returns the one that the arguments name or, with none, all that are configured.
func (f *linkFlags) peers(n *node.Node, args []string) (peers config.Named[config.Peer], _ error) {
	if len(args) == 0 {
		peers = append(peers, n.Config.Peers...)
		if len(peers) == 0 {
			return nil, errors.New("give a node's URL, or configure one under peers")
		}
	} else {
		found, err := findPeer(n.Config.Peers, args[0])
		if err != nil {
			return nil, err
		}
		peers, args = append(peers, found), args[1:]
	}
	for i := range peers {
		if err := f.apply(&peers[i].Value, args); err != nil {
			return nil, err
		}
	}
	return peers, nil
}

// findPeer takes a configured peer's URL for that peer, so that its limits apply.
func findPeer(configured config.Named[config.Peer], nameOrURL string) (found config.Item[config.Peer], _ error) {
	if p, ok := configured.Get(nameOrURL); ok {
		return config.Item[config.Peer]{Name: nameOrURL, Value: p}, nil
	}
	if !strings.Contains(nameOrURL, "://") {
		return found, errors.New(
			"the first argument is neither a URL, such as https://hub.example:7380, nor the name of a configured peer",
		)
	}
	found.Value = config.Peer{URL: nameOrURL, Heartbeat: config.DefaultHeartbeat}
	if at := slices.IndexFunc(configured, func(item config.Item[config.Peer]) bool {
		return strings.TrimRight(item.Value.URL, "/") == strings.TrimRight(nameOrURL, "/")
	}); at >= 0 {
		found = configured[at]
	}
	if text := os.Getenv("SYNCLINE_TOKEN"); text != "" {
		found.Value.Token, found.Value.TokenFile = config.Secret(text), ""
	}
	return found, nil
}

func (f *linkFlags) apply(p *config.Peer, collections []string) error {
	p.TokenFile, p.CAFile = cmp.Or(config.Path(f.tokenFile), p.TokenFile), cmp.Or(config.Path(f.caFile), p.CAFile)
	p.InsecureHTTP, p.Heartbeat = p.InsecureHTTP || f.insecureHTTP, cmp.Or(f.heartbeat, p.Heartbeat)
	if p.Token == "" && p.TokenFile == "" {
		return errors.New(
			`no token: set SYNCLINE_TOKEN or pass --token-file; "syncline token create" on the peer prints one`,
		)
	}
	if err := config.CheckHeartbeat(p.Heartbeat); err != nil {
		return fmt.Errorf("--heartbeat %w", err)
	}
	settings := p.Collections
	if len(settings) == 0 {
		settings = config.Named[config.PeerCollection]{
			{Name: auth.AnyCollection, Value: config.PeerCollection{Direction: config.Both}},
		}
	}
	if len(collections) == 0 {
		collections = settings.Names()
	}
	p.Collections = nil
	for _, name := range collections {
		c, listed := settings.Get(name)
		if !listed {
			c, listed = settings.Get(auth.AnyCollection)
			if !listed {
				return fmt.Errorf("collection %q is not among those configured for this peer", name)
			}
		}
		if err := f.narrow(&c); err != nil {
			return err
		}
		p.Collections = append(p.Collections, config.Item[config.PeerCollection]{Name: name, Value: c})
	}
	return nil
}

// narrow lets flags restrict a configured peer, and never widen it.
func (f *linkFlags) narrow(c *config.PeerCollection) error {
	asked := config.PeerCollection{
		Direction: cmp.Or(config.Direction(f.direction), c.Direction),
		Prefix:    cmp.Or(f.prefix, c.Prefix),
	}
	if err := asked.Validate(); err != nil {
		return fmt.Errorf("--%w", err)
	}
	if c.Direction != config.Both && c.Direction != asked.Direction || !strings.HasPrefix(asked.Prefix, c.Prefix) {
		return errors.New(
			"--direction and --prefix can only narrow what is configured for a peer; name the collections that they fit",
		)
	}
	*c = asked
	return nil
}
