// Package poll mirrors a platform's readings into a collection.
//
// Package schedule decides what to ask and when, fetch asks it, decode reads the
// answers and ingest stores them. This package runs them in real time, and keeps
// the one rule that makes a crash harmless: a device's state commits with the
// last readings of its query, never before them.
package poll

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/template"
	"github.com/syncline/syncline/internal/outbound"
	"github.com/syncline/syncline/internal/source/ingest"
	"github.com/syncline/syncline/internal/source/poll/control"
	"github.com/syncline/syncline/internal/source/poll/fetch"
	"github.com/syncline/syncline/internal/source/poll/schedule"
	"github.com/syncline/syncline/internal/store"
)

// A source's cursors, in its collection. The prefixes go before a device's
// name or a Part's.
const (
	statePrefix   = "device/"
	failurePrefix = "failure/"
	sharedPrefix  = "shared/"
	healthPrefix  = "health/"
	listingCursor = "devices"
	traitsCursor  = "platform"
)

// A Source is a configured platform, with the place where its readings go.
type Source struct {
	ingest.Target
	// Running, if set, lets Status find the runner that this process has for the source.
	Running *Running
	// TokenStore keeps rotated refresh tokens. It is the node's store even in a dry run.
	TokenStore *store.Store

	config  *config.Source
	request *config.CompiledRequest
	rows    config.CompiledDecoding
	node    string
	secrets []string
	log     *slog.Logger
}

// NewSource returns the source that cfg calls name. It does no I/O.
func NewSource(cfg *config.Config, name string, st *store.Store, log *slog.Logger) (*Source, error) {
	settings, ok := cfg.Sources.Get(name)
	if !ok {
		return nil, &UnknownSourceError{Name: name, Known: cfg.Sources.Names()}
	}
	s := &Source{config: &settings, node: cfg.Node, secrets: cfg.FromEnvironment(), log: log.With("source", name)}
	s.Target, s.TokenStore = ingest.NewTarget(cfg, name, st), st
	var requestErr, rowsErr error
	s.request, requestErr = settings.CompileRequest()
	s.rows, rowsErr = settings.Compile()
	if err := errors.Join(requestErr, rowsErr); err != nil {
		return nil, err
	}
	s.History = s.config.HasHistory(s.request)
	return s, nil
}

// An UnknownSourceError is a name that the configuration lacks.
type UnknownSourceError struct {
	Name  string
	Known []string
}

func (e *UnknownSourceError) Error() string {
	if len(e.Known) == 0 {
		return "no source is configured; draft one with: syncline init URL"
	}
	return "no source is called " + e.Name + "; there are: " + strings.Join(e.Known, ", ")
}

// Check reads the files that the source names. Its errors carry key paths.
func (s *Source) Check() error {
	_, tlsErr := outbound.TLSConfig(&s.config.TLS)
	_, listErr := s.list(nil)
	return config.At(errors.Join(config.At(tlsErr, "tls"), config.At(listErr, "devices")), "sources", s.Name)
}

// Control returns the way to give orders to the source's runners.
func (s *Source) Control() control.Source { return control.Source{Store: s.Store, Name: s.Name} }

// ScheduleOptions describes the source to a scheduler.
func (s *Source) ScheduleOptions() schedule.Options {
	options := schedule.Options{Settings: s.config.Schedule, Zone: s.rows.Times.Zone, Batch: s.config.Batch}
	options.Rounding = fetch.Rounding(s.request)
	// A request for one day or month has an end, though it does not say so.
	stepped := options.Rounding > 0 && s.config.Window > 0
	if !s.History {
		options.Bounds = schedule.NoBounds
	} else if !s.request.Uses(template.To) && !stepped {
		options.Bounds = schedule.FromOnly
	}
	return options
}

func (s *Source) newScheduler(ctx context.Context, once bool, shared []byte) (*schedule.Scheduler, error) {
	options := s.ScheduleOptions()
	options.Once = once
	scheduler, err := schedule.New(options, shared)
	if err != nil {
		return nil, err
	}
	orders, err := s.Control().Orders().Read(ctx)
	scheduler.SetAccepted(orders.Accepted)
	return scheduler, err
}
