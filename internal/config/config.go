// Package config reads the configuration file into plain structs.
//
// A field's key is its yaml tag. With ",inline" a struct's keys join its
// parent's. With ",shorthand" a field takes a scalar or a list written in place
// of its whole struct. A type may have SetDefaults(), called before its keys
// are read, and Validate() error, called after. A field's comment is its
// description for editors.
package config

import (
	"cmp"
	"errors"
	"os"
	"strings"
)

// Defaults of the global flags.
const (
	DefaultFile = "syncline.yaml"
	DefaultData = "syncline-data"
)

// Config is a node's whole configuration. Every key is optional.
type Config struct {
	// The node's name, for {node} in prefixes. Default: the host name.
	Node string `yaml:"node"`
	// The data directory. Default: ./syncline-data.
	Data Path `yaml:"data"`
	// A postgres:// URL, to keep collections in a database shared by several nodes.
	Store Secret `yaml:"store"`
	// Where serve listens.
	Listen Listen `yaml:"listen"`
	// Settings by collection; those under "*" apply to every other one.
	Collections Named[Collection] `yaml:"collections"`
	// Platforms to poll.
	Sources Named[Source] `yaml:"sources"`
	// Graphs of local services.
	Flows Named[Flow] `yaml:"flows"`
	// Nodes to sync with.
	Peers Named[Peer] `yaml:"peers"`
	// Systems to deliver to.
	Sinks Named[Sink] `yaml:"sinks"`

	origin origin
}

// Validate checks the top-level keys and fills in those left out.
func (c *Config) Validate() error {
	if url := c.Store.Reveal(); url != "" && !strings.HasPrefix(url, "postgres://") &&
		!strings.HasPrefix(url, "postgresql://") {
		return At(errors.New("must be a postgres:// URL; leave it out to use SQLite files under data"), "store")
	}
	host, _ := os.Hostname()
	c.Node = cmp.Or(c.Node, host, "syncline")
	c.Data = cmp.Or(c.Data, DefaultData)
	return errors.Join(
		At(checkCollectionNames(c.Collections), "collections"), At(checkSources(c.Sources, c.Node), "sources"),
	)
}

// File returns the path of the file that was loaded, if any.
func (c *Config) File() string { return c.origin.file }

// Dir returns the directory that relative paths in the file start from.
func (c *Config) Dir() string { return c.origin.dir }

// FromEnvironment returns the values that ${NAME} brought in. Any may be a secret.
func (c *Config) FromEnvironment() []string { return c.origin.fromEnvironment }
