package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/node"
)

func (a *app) tokenCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "token", Short: "Create, list and revoke the tokens that this node accepts"}
	cmd.AddCommand(a.tokenCreateCommand(), a.tokenListCommand(), &cobra.Command{
		Use:   "revoke NAME",
		Short: "End a token at once, its open requests too",
		Args:  exactArgs(1),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
			return n.Tokens.Revoke(cmd.Context(), args[0])
		}),
	}, &cobra.Command{
		Use:   "pin",
		Short: "Print the pin of this node's own TLS key, for curl's --pinnedpubkey",
		Args:  exactArgs(0),
		RunE:  a.withNode(a.printPin),
	})
	return cmd
}

func (a *app) tokenCreateCommand() *cobra.Command {
	var grant auth.Grant
	var rules []string
	var lifetime config.Duration
	cmd := &cobra.Command{
		Use:   "create NAME (--admin | --monitor | --allow COLLECTION:MODE[:PREFIX]...)",
		Short: "Print a new token; the node keeps only its hash",
		Example: `  syncline token create ops --admin
  syncline token create gw-1 --allow readings:w:gw-1/ --allow prices:r`,
		Args: exactArgs(1),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
			grant.Name = args[0]
			for _, text := range rules {
				rule, err := auth.ParseRule(text)
				if err != nil {
					return withExitCode(exitUsage, err)
				}
				grant.Rules = append(grant.Rules, rule)
			}
			if cmd.Flags().Changed("expires") {
				if lifetime == 0 {
					return exitf(exitUsage, "--expires must be above 0; leave it out for a token that lasts")
				}
				grant.ExpiresAt = time.Now().Add(lifetime.Std()).UTC()
			}
			created, err := n.Tokens.Create(cmd.Context(), grant)
			if err == nil {
				_, err = fmt.Fprintln(a.stdout, created.Reveal())
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&grant.Admin, "admin", false, "allow every collection, and operating the node")
	cmd.Flags().BoolVar(&grant.Monitor, "monitor", false, "allow reading the metrics, and nothing else")
	cmd.Flags().StringArrayVar(&rules, "allow", nil,
		"allow a `RULE`: a collection or *, the mode r, w or rw, and an optional id prefix; may be repeated")
	cmd.Flags().Var(&lifetime, "expires", "end the token after this long, such as 12h or 30d (default: never)")
	exactlyOneFlag(cmd, "admin", "allow", "monitor")
	return cmd
}

func (a *app) tokenListCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "list",
		Short: "List the tokens and what they allow",
		Args:  exactArgs(0),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, _ []string) error {
			grants, err := n.Tokens.List(cmd.Context())
			switch {
			case err != nil:
				return err
			case a.asJSON:
				return a.printJSON(grants)
			case len(grants) == 0:
				fmt.Fprintf(a.stderr, "No tokens. Make one with: %s token create NAME --admin\n", a.sameNode())
			}
			tokens := newTable("NAME", "ALLOWS", "CREATED", "EXPIRES")
			for _, grant := range grants {
				tokens.add(grant.Name, allowance(grant), relative(grant.CreatedAt), relative(grant.ExpiresAt))
			}
			tokens.print(a.stdout)
			return nil
		}),
	})
}

func allowance(grant auth.Grant) string {
	if grant.Admin {
		return "admin"
	}
	if grant.Monitor {
		return "metrics"
	}
	rules := make([]string, len(grant.Rules))
	for i, rule := range grant.Rules {
		rules[i] = rule.String()
	}
	return strings.Join(rules, " ")
}

func (a *app) printPin(cmd *cobra.Command, n *node.Node, _ []string) error {
	pin, err := n.Tokens.Pin(cmd.Context())
	if err == nil {
		_, err = fmt.Fprintln(a.stdout, pin)
	}
	return err
}
