// Package poll mirrors a platform's readings into a collection.
//
// Package schedule decides what to ask and when, fetch asks it, decode reads the
// answers and ingest stores them. This package runs them in real time, and keeps
// the one rule that makes a crash harmless: a device's state commits with the
// last readings of its query, never before them.
package poll

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/outbound"
	"github.com/syncline/syncline/internal/poll/control"
	"github.com/syncline/syncline/internal/poll/decode"
	"github.com/syncline/syncline/internal/poll/devices"
	"github.com/syncline/syncline/internal/poll/fetch"
	"github.com/syncline/syncline/internal/poll/ingest"
	"github.com/syncline/syncline/internal/poll/schedule"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/template"
)

// A source's cursors, in its collection. The prefixes go before a device's
// name or a Part's.
const (
	statePrefix   = "device/"
	failurePrefix = "failure/"
	sharedPrefix  = "shared/"
	healthPrefix  = "health/"
	listingCursor = "devices"
)

// A Source is a configured platform, with the place where its readings go.
type Source struct {
	ingest.Target
	// Running, if set, lets Census find the runner that this process has for the source.
	Running *Running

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
	s.Store, s.Name = st, name
	s.Collection, s.Prefix = settings.Destination(name, cfg.Node)
	var requestErr, rowsErr error
	s.request, requestErr = settings.CompileRequest()
	s.rows, rowsErr = settings.Compile()
	return s, errors.Join(requestErr, rowsErr)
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

// HasHistory reports whether requests can ask for the past.
func (s *Source) HasHistory() bool { return s.request.Uses(template.From) }

// Control returns the way to give orders to the source's runners.
func (s *Source) Control() control.Source { return control.Source{Store: s.Store, Name: s.Name} }

// RetryAside reads the rows set aside again, and returns how many it has stored.
func (s *Source) RetryAside(ctx context.Context) (int, error) {
	decoder, err := decode.New(s.config.Decoding)
	if err != nil {
		return 0, err
	}
	return s.Target.RetryAside(ctx, decoder)
}

// requestColumns returns the columns of the device list that requests hold.
func (s *Source) requestColumns() (columns []string) {
	for field := range s.request.Fields() {
		if field.Column != "" {
			columns = append(columns, field.Column)
		}
	}
	return columns
}

// discover asks the platform for a listing of its devices.
func (s *Source) discover(ctx context.Context, fetcher *fetch.Fetcher) ([]byte, error) {
	wanted := append(s.requestColumns(), "period", "priority")
	for _, rule := range s.config.Priorities {
		wanted = append(wanted, rule.Where.Names()...)
	}
	return devices.Discover(ctx, fetcher, func(column string) bool {
		return slices.ContainsFunc(wanted, func(name string) bool { return strings.EqualFold(name, column) })
	})
}

// list returns the devices, taking discovered ones from listing. Of those it
// returns the usable ones even with an error.
func (s *Source) list(listing []byte) ([]schedule.Device, error) {
	list, from := devices.NewList(s.requestColumns()), &s.config.Devices
	var err error
	switch {
	case !from.Given():
		return []schedule.Device{{}}, nil
	case from.URL != "":
		err = list.AddDiscovered(listing)
		return list.Devices, err
	case from.File != "":
		err = list.AddFile(string(from.File), from.ID)
	default:
		err = list.AddInline(from.List)
	}
	if err != nil {
		return nil, err
	}
	return list.Devices, nil
}

func (s *Source) newScheduler(once bool, shared []byte) (*schedule.Scheduler, error) {
	options := s.ScheduleOptions()
	options.Once = once
	return schedule.New(options, shared)
}

// enrol gives a scheduler devices with their stored states. It reads those in
// one pass, since a read for each would be a round trip to a shared store.
func (s *Source) enrol(scheduler *schedule.Scheduler, snap *store.Snapshot, listed []schedule.Device, now time.Time) (first error) {
	if len(listed) == 0 {
		return nil
	}
	prefix, states := s.Cursor(statePrefix), make(map[string][]byte, len(listed))
	for _, device := range listed {
		states[device.Name] = nil
	}
	for cursor, err := range snap.Cursors(store.Range{Prefix: prefix}) {
		if err != nil {
			return err
		}
		name := cursor.Name[len(prefix):]
		if _, wanted := states[name]; wanted {
			states[name] = cursor.Value
		}
	}
	for _, device := range listed {
		first = cmp.Or(first, scheduler.Add(now, device, states[device.Name]))
		delete(states, device.Name)
	}
	return first
}
