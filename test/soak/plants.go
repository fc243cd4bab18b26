//go:build linux

package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A plant is a bug that proves a check can fail: code to insert before a line of a file.
type plant struct{ file, before, insert string }

var plants = map[string]plant{
	// A sink commits its position, and then the rows.
	"cursor-first": {
		"internal/sink/deliver.go", "out, err := r.sendPage(ctx, p.messages)",
		"r.at.advance(p.end); if err := r.commit(ctx, &outcome{}, nil); err != nil { return err }",
	},
	// Every position that the log has reached is taken to be in it, whatever its epoch.
	"no-epoch": {
		"internal/store/state.go", "case p.Head == 0:",
		"case p.Epoch != 0: return p.Head <= s.seq, nil",
	},
	// A service commits its output, and 50 ms later, as on a slow disk, how far it has read.
	"cursor-last": {
		"internal/flow/commit.go",
		"update := a.store.Update",
		"if err := a.store.Update(ctx, a.node.Writes, func(tx *store.Tx) error { return a.write(ctx, tx) }); err != nil { return err }; " +
			"a.guarded = nil; pause, end := context.WithTimeout(ctx, 50e6); <-pause.Done(); end()",
	},
	// A sink holds on to a socket for each connection that it has given up.
	"leak": {
		"internal/sink/run.go", "r.session.Close()",
		`if l, err := net.Listen("tcp", "127.0.0.1:0"); err == nil { go l.Accept() }`,
	},
}

func plantNames() string { return strings.Join(slices.Sorted(maps.Keys(plants)), ", ") }

func (p plant) apply(sources map[string]string) error {
	for path, text := range sources {
		if strings.HasSuffix(path, "/"+p.file) && strings.Count(text, p.before) == 1 {
			sources[path] = strings.Replace(text, p.before, p.insert+"; "+p.before, 1)
			return nil
		}
	}
	return fmt.Errorf("the plant needs %q exactly once in %s", p.before, p.file)
}
