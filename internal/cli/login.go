package cli

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/auth/keyring"
	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/server/web"
)

func (a *app) loginCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "login",
		Short: "Print a link that signs a browser in to the status page, once",
		Args:  exactArgs(0),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, _ []string) error {
			listen := n.Config.Listen
			listen.Address = cmp.Or(address, listen.Address)
			if err := config.CheckAddress(listen.Address); err != nil {
				return badFlag("listen", err)
			}
			// A link made in the wrong directory would look right and never work.
			if serving, err := n.Serving(cmd.Context()); err != nil {
				return err
			} else if !serving {
				return fmt.Errorf(
					"serve is not running on %s: start it, or give the --config and --data that it has", storeName(n),
				)
			}
			secret, err := n.Logins.Issue(cmd.Context())
			if err == nil {
				fmt.Fprintln(a.stdout, web.LoginLink(pageURL(listen), secret))
				fmt.Fprintf(a.stderr, "It works once, within %s.\n", config.Duration(keyring.LoginLife))
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&address, "listen", "", "the `ADDR` that was given to serve, if any")
	return cmd
}

// pageURL is where a browser finds a node that listens as configured.
func pageURL(listen config.Listen) string {
	host, port, _ := net.SplitHostPort(listen.Address)
	scheme := "https"
	if listen.Cert == "" && !listen.TLS && (listen.InsecureHTTP || auth.IsLoopback(host)) {
		scheme = "http"
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname()
	}
	return cmp.Or(listen.URL, scheme+"://"+net.JoinHostPort(cmp.Or(host, "localhost"), port))
}

// announcePage prints a login link, unless the output may be a log from which
// someone on another machine could use it.
func (a *app) announcePage(n *node.Node, listening string) {
	base := cmp.Or(n.Config.Listen.URL, listening)
	parsed, err := url.Parse(base)
	local := err == nil && auth.IsLoopback(parsed.Hostname())
	if term.IsTerminal(int(os.Stdout.Fd())) || local && os.Getenv("JOURNAL_STREAM") == "" {
		fmt.Fprintf(a.stdout, "Status page (the link works once, within %s): %s\n",
			config.Duration(keyring.LoginLife), web.LoginLink(base, n.Logins.IssueOwn()))
		return
	}
	fmt.Fprintf(a.stdout, "For a link to the status page: %s login\n", a.sameNode())
}
