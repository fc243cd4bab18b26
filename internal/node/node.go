// Package node wires a configuration into a running node. It is the only
// package that knows every feature.
package node

import (
	"errors"
	"log/slog"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/logwait"
	"github.com/syncline/syncline/internal/peer/hub"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/postgres"
	"github.com/syncline/syncline/internal/store/sqlite"
	"github.com/syncline/syncline/internal/token/keyring"
)

// Node is a configuration with its store.
type Node struct {
	Config *config.Config
	Store  *store.Store
	Log    *slog.Logger
	Tokens *keyring.Keyring
	// Waiter is shared by everything that follows a log for a remote caller.
	Waiter *logwait.Waiter
	// Listening, if set, is told the API's URL once Serve has bound its port.
	Listening func(url string)

	hub *hub.Hub
}

// Open returns the node that cfg describes. It touches neither disk nor network.
func Open(cfg *config.Config, log *slog.Logger) (*Node, error) {
	s, err := OpenStore(cfg)
	if err != nil {
		return nil, err
	}
	return &Node{Config: cfg, Store: s, Log: log, Tokens: keyring.New(s), Waiter: logwait.New(s)}, nil
}

// OpenStore returns the store that cfg names.
func OpenStore(cfg *config.Config) (*store.Store, error) {
	options := store.Options{Rules: cfg.Rules}
	if cfg.Store == "" {
		return store.New(sqlite.New(string(cfg.Data)), options), nil
	}
	backend, err := postgres.New(cfg.Store.Reveal())
	if err != nil {
		return nil, cfg.Locate(config.At(err, "store"))
	}
	return store.New(backend, options), nil
}

// Close releases the store.
func (n *Node) Close() error {
	if n.hub != nil {
		n.hub.Close()
	}
	return n.Store.Close()
}

// Check finds the mistakes that would stop Serve, without running anything.
// The warnings are for what will run, but not as its author may expect.
func (n *Node) Check() (warnings []Problem, err error) {
	if _, err := n.jobs(); err != nil {
		return nil, err
	}
	return n.sourceWarnings(), nil
}

// jobs compiles the configuration. Each feature's errors carry key paths from
// the top of the file.
func (n *Node) jobs() ([]job, error) {
	var all []job
	var errs []error
	for _, compile := range []func() ([]job, error){n.servingJobs, n.apiJobs, n.sourceJobs, n.flowJobs, n.peerJobs, n.sinkJobs} {
		jobs, err := compile()
		all, errs = append(all, jobs...), append(errs, err)
	}
	return all, n.Config.Locate(errors.Join(errs...))
}
