package config

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
)

// Digest sums up what is written at a path of keys, and the present state of the
// files named there. Equal digests mean that a reload changed nothing at that path.
func (c *Config) Digest(path ...string) string {
	n := c.origin.root
	for ; n != nil && len(path) > 0; path = path[1:] {
		n = n.child(path[0])
	}
	sum := sha256.New()
	if n != nil {
		n.digest(sum)
	}
	return string(sum.Sum(nil))
}

func (n *node) digest(sum io.Writer) {
	fmt.Fprintf(sum, "%q %q %q %q %t %d\n", n.kind, n.key, n.text, n.expanded, n.quoted, len(n.children))
	if n.file != "" {
		if info, err := os.Stat(n.file); err == nil && info.Mode().IsRegular() {
			fmt.Fprintln(sum, info.Size(), info.ModTime().UnixNano())
		}
	}
	for _, child := range n.children {
		child.digest(sum)
	}
}
