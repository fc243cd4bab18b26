package cli

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/node"
)

// completionTimeout keeps a store that does not answer from freezing a shell.
const completionTimeout = 2 * time.Second

var (
	// flagUsage matches the flags in a usage line, with their values.
	flagUsage = regexp.MustCompile(`\(--.*\)(\.\.\.)?|\[--[^]]*]|--\w[\w-]*( [A-Z]+)?|-- `)
	// collectionFlags name a collection.
	collectionFlags = []string{"collection", "read", "write"}
)

// addCompletions completes the arguments of a command and its subcommands by the
// words in their usage lines, such as COLLECTION or [SOURCE...].
func (a *app) addCompletions(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		a.addCompletions(sub)
	}
	for _, flag := range collectionFlags {
		// Most commands have no such flag.
		_ = cmd.RegisterFlagCompletionFunc(
			flag,
			func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
				return a.complete(cmd.Context(), "COLLECTION", typed)
			},
		)
	}
	if cmd.HasSubCommands() {
		return
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		word := placeholder(cmd.Use, len(args))
		if word == "NAME" && cmd.Name() != "create" {
			word = strings.ToUpper(cmd.Parent().Name())
		}
		return a.complete(cmd.Context(), word, typed)
	}
}

// placeholder returns the word that stands for an argument in a usage line.
func placeholder(use string, position int) string {
	words := strings.Fields(flagUsage.ReplaceAllString(use, ""))[1:]
	if last := len(words) - 1; position > last {
		if last < 0 || !strings.Contains(words[last], "...") {
			return ""
		}
		position = last
	}
	return strings.Trim(words[position], "[].")
}

func (a *app) complete(ctx context.Context, word, typed string) ([]string, cobra.ShellCompDirective) {
	switch word {
	case "DIR":
		return nil, cobra.ShellCompDirectiveFilterDirs
	case "FILE", "COMMAND", "ARG":
		return nil, cobra.ShellCompDirectiveDefault
	}
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	var names []string
	for choice := range strings.SplitSeq(word, "|") {
		if choice != strings.ToUpper(choice) {
			names = append(names, choice)
		} else if n, err := a.node(); err == nil {
			names = append(names, namesOf(ctx, n, choice)...)
		}
	}
	return slices.DeleteFunc(
		names, func(name string) bool { return !strings.HasPrefix(name, typed) },
	), cobra.ShellCompDirectiveNoFileComp
}

// namesOf offers nothing where it cannot read; the command itself will say why.
func namesOf(ctx context.Context, n *node.Node, kind string) (names []string) {
	switch kind {
	case "COLLECTION":
		names, _ = n.Store.Collections(ctx)
	case "SOURCE":
		names = n.Config.Sources.Names()
	case "FLOW":
		names = n.Config.Flows.Names()
	case "PEER":
		names = n.Config.Peers.Names()
	case "SINK":
		names = n.Config.Sinks.Names()
	case "TOKEN":
		grants, _ := n.Tokens.List(ctx)
		for _, grant := range grants {
			names = append(names, grant.Name)
		}
	}
	return names
}
