// Package node wires a configuration into a running node. Features know the store
// and not each other; this is where they meet.
package node

import (
	"errors"
	"log/slog"
	"sync/atomic"

	"github.com/syncline/syncline/internal/auth/keyring"
	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/peer/hub"
	"github.com/syncline/syncline/internal/source/poll"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/gate"
	"github.com/syncline/syncline/internal/store/logwait"
	"github.com/syncline/syncline/internal/store/postgres"
)

// Node is a configuration with its store.
type Node struct {
	Config *config.Config
	Store  *store.Store
	Gate   *gate.Gate
	Log    *slog.Logger
	Tokens *keyring.Keyring
	Logins *keyring.Logins
	// Waiter is shared by everything that follows a log for a remote caller.
	Waiter *logwait.Waiter
	// Listening, if set, is told the API's URL whenever Serve has bound a port, with the node as then configured.
	Listening func(n *Node, url string)
	// Reloads, if set, asks Serve to change to another configuration. Config stays
	// as it is: Serve works on with a copy of the node.
	Reloads <-chan Loader

	// inForce is the configuration that the store's rules come from.
	inForce *atomic.Pointer[config.Config]
	hub     *hub.Hub
	running *poll.Running
}

// Open returns the node that cfg describes. It touches neither disk nor network.
func Open(cfg *config.Config, log *slog.Logger) (*Node, error) {
	inForce := new(atomic.Pointer[config.Config])
	inForce.Store(cfg)
	backend, storeGate, err := openBackend(cfg)
	if err != nil {
		return nil, err
	}
	s := store.New(
		backend, store.Options{Rules: func(collection string) store.Rules { return Rules(inForce.Load(), collection) }},
	)
	tokens := keyring.New(s)
	return &Node{
		Config:  cfg,
		Store:   s,
		Gate:    storeGate,
		Log:     log,
		Tokens:  tokens,
		Logins:  keyring.NewLogins(tokens),
		Waiter:  logwait.New(s),
		inForce: inForce,
		running: new(poll.Running),
	}, nil
}

// Rules returns what the store applies to writes to a collection under cfg.
func Rules(cfg *config.Config, collection string) store.Rules {
	c := cfg.Collection(collection)
	return store.Rules{Priority: c.Priority, Tie: c.Tie.Std(), MaxData: int(c.MaxRecord), ReadOnly: c.ReadOnly}
}

func openBackend(cfg *config.Config) (store.Backend, *gate.Gate, error) {
	if cfg.Store == "" {
		backend, storeGate := gate.Files(string(cfg.Data))
		return backend, storeGate, nil
	}
	database, err := postgres.New(cfg.Store.Reveal())
	if err != nil {
		return nil, nil, cfg.Locate(config.At(err, "store"))
	}
	backend, storeGate := gate.Shared(database)
	return backend, storeGate, nil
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
func (n *Node) jobs() ([]job.Job, error) {
	var all []job.Job
	errs := []error{n.checkListen()}
	for _, compile := range []func() ([]job.Job, error){n.servingJobs, n.sourceJobs, n.flowJobs, n.peerJobs, n.sinkJobs, n.diskJobs} {
		jobs, err := compile()
		all, errs = append(all, jobs...), append(errs, err)
	}
	return all, n.Config.Locate(errors.Join(errs...))
}
