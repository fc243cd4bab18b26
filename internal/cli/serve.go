package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/node"
)

func (a *app) serveCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run sources, flows, peers, sinks and the API until stopped",
		Long: `Runs sources, flows, peers, sinks and the API until stopped.

SIGHUP reloads the configuration; one with a mistake changes nothing.
SIGTERM or Ctrl-C stops gracefully.`,
		Args: exactArgs(0),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, _ []string) error {
			if err := config.CheckAddress(address); err != nil && cmd.Flags().Changed("listen") {
				return badFlag("listen", err)
			}
			n.Config.Listen.Address = cmp.Or(address, n.Config.Listen.Address)
			n.Reloads = onHangUp(cmd.Context(), func() (*config.Config, error) {
				cfg, err := a.loadConfig(cmp.Or(n.Config.File(), a.configFile()))
				if err == nil {
					cfg.Listen.Address = cmp.Or(address, cfg.Listen.Address)
				}
				return cfg, err
			})
			defer context.AfterFunc(cmd.Context(), func() { a.log.Info("stopping; a second signal stops at once") })()
			n.Listening = func(n *node.Node, url string) { a.announce(cmd.Context(), n, url) }
			return n.Serve(cmd.Context())
		}),
	}
	cmd.Flags().StringVar(&address, "listen", "",
		"the `ADDR` to listen on, with TLS unless it is loopback (default "+config.DefaultAddress+")")
	return cmd
}

// onHangUp yields load after each SIGHUP.
func onHangUp(ctx context.Context, load node.Loader) <-chan node.Loader {
	hangUps, reloads := make(chan os.Signal, 1), make(chan node.Loader)
	signal.Notify(hangUps, syscall.SIGHUP)
	go func() {
		for range hangUps {
			select {
			case reloads <- load:
			case <-ctx.Done():
				return
			}
		}
	}()
	return reloads
}

// announce says where the node listens, and what to do next.
func (a *app) announce(ctx context.Context, n *node.Node, url string) {
	fmt.Fprintf(a.stdout, "Syncline is listening on %s\n", url)
	a.announcePage(n, url)
	// A store that cannot be read reports itself; the hint can do without.
	if grants, err := n.Tokens.List(ctx); err == nil && len(grants) == 0 {
		fmt.Fprintf(a.stderr, "Every request needs a token. Make one in another terminal:\n"+
			"  export SYNCLINE_TOKEN=$(%s token create me --admin)\n", a.sameNode())
	}
	if n.Config.Listen.URL != "" {
		url = strings.TrimRight(n.Config.Listen.URL, "/")
	}
	curl := "curl"
	if strings.HasPrefix(url, "https:") && n.Config.Listen.Cert == "" && n.Config.Listen.URL == "" {
		curl += fmt.Sprintf(` --insecure --pinnedpubkey "$(%s token pin)"`, a.sameNode())
	}
	fmt.Fprintf(a.stderr, "With a token in SYNCLINE_TOKEN, ask this node, or sync another with it:\n"+
		"  %s -H \"Authorization: Bearer $SYNCLINE_TOKEN\" %s/-/collections\n  syncline sync %[2]s\n", curl, url)
}
