package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/poll"
	"github.com/syncline/syncline/internal/source/poll/control"
	"github.com/syncline/syncline/internal/source/poll/schedule"
	"github.com/syncline/syncline/internal/source/poll/simulate"
	"github.com/syncline/syncline/internal/store"
)

// sourceWarnings uses what the devices have learned, where they have run before.
// A source that cannot be surveyed is for status to report.
func (n *Node) sourceWarnings() (warnings []Problem) {
	for name, settings := range n.Config.Sources.All() {
		source, err := n.Source(name)
		if err != nil {
			continue
		}
		all, err := source.OldReadings(context.Background())
		if errors.Is(err, store.ErrUnavailable) {
			break
		}
		for _, old := range all {
			if !old.Accepted {
				problem := Problem{Subject: "source " + name, Message: old.String(), Advice: old.Advice()}
				warnings = append(warnings, problem)
			}
		}
		if settings.Budget.Requests == 0 {
			continue
		}
		if survey, err := source.Survey(context.Background()); err == nil && survey.Status.Shortfall != "" {
			warnings = append(warnings, Problem{Subject: "source " + name, Message: survey.Status.Shortfall})
		}
	}
	return warnings
}

// FindSource implements control.Find, so that a slip in an order is refused
// instead of doing nothing.
func (n *Node) FindSource(
	ctx context.Context, name string, history bool, devices ...config.Pattern,
) (control.Source, error) {
	source, err := n.knownSource(name)
	if err != nil {
		return control.Source{}, err
	}
	if history && !source.History {
		return control.Source{}, fmt.Errorf(
			"%w: the request of source %q has no {from}, so it cannot ask for the past", control.ErrInvalid, name,
		)
	}
	if err := control.CheckPatterns(devices...); err != nil || len(devices) == 0 {
		return source.Control(), err
	}
	unmatched, err := source.Unmatched(ctx, devices)
	if unmatched != "" {
		err = fmt.Errorf("%w: source %q has no device that matches %q", control.ErrNotFound, name, unmatched)
	}
	return source.Control(), err
}

// SourceZone returns the time zone of a source, or nil.
func (n *Node) SourceZone(name string) *time.Location {
	if source, err := n.Source(name); err == nil {
		return source.ScheduleOptions().Zone
	}
	return nil
}

// Simulation returns the options that poll a trace as a source would.
func (n *Node) Simulation(ctx context.Context, name string) (simulate.Options, error) {
	source, err := n.knownSource(name)
	if err != nil {
		return simulate.Options{}, err
	}
	listed, err := source.Devices(ctx)
	options := simulate.Options{Options: source.ScheduleOptions(), Devices: map[string]schedule.Entry{}}
	for _, device := range listed {
		options.Devices[device.Name] = device
	}
	// A trace is replayed device by device and with windows, whatever the source's request.
	options.Bounds = schedule.FromAndTo
	return options, err
}

func (n *Node) knownSource(name string) (*poll.Source, error) {
	source, err := n.Source(name)
	if _, unknown := errors.AsType[*poll.UnknownSourceError](err); unknown {
		err = fmt.Errorf("%w: %w", control.ErrNotFound, err)
	}
	return source, err
}
