package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/source/device"
	"github.com/syncline/syncline/internal/source/poll"
)

// Source returns the configured source called name.
func (n *Node) Source(name string) (*poll.Source, error) {
	source, err := poll.NewSource(n.Config, name, n.Store, n.Log)
	if err != nil {
		return nil, err
	}
	source.Running = n.running
	return source, nil
}

// Sources returns the named sources, or with no names all, once their files have been checked.
func (n *Node) Sources(names ...string) ([]*poll.Source, error) {
	if len(names) == 0 {
		names = n.Config.Sources.Names()
	}
	var sources []*poll.Source
	var errs []error
	for _, name := range names {
		source, err := n.Source(name)
		if err == nil {
			err = source.Check()
		}
		sources, errs = append(sources, source), append(errs, err)
	}
	return sources, errors.Join(errs...)
}

func (n *Node) sourceJobs() ([]job.Job, error) {
	sources, err := n.Sources()
	if err != nil {
		return nil, err
	}
	jobs := make([]job.Job, len(sources))
	for i, source := range sources {
		settings, _ := n.Config.Sources.Get(source.Name)
		jobs[i] = job.Job{
			Name:      "source/" + source.Name,
			Exclusive: true,
			Divisible: settings.Devices.Given(),
			Run: func(ctx context.Context) error {
				return source.NewRunner(poll.Options{Part: poll.Part{Share: job.ShareOf(ctx)}}).Run(ctx)
			},
		}
	}
	return jobs, nil
}

func (n *Node) sourceStatus(ctx context.Context, status *Status) {
	for _, name := range n.Config.Sources.Names() {
		var one poll.Status
		source, err := n.Source(name)
		if err == nil {
			one, err = source.Status(ctx, nil)
		}
		if err != nil {
			status.reportFailure("source "+name, n.Config.Locate(err))
			continue
		}
		status.Sources = append(status.Sources, one)
		status.reportSource(&one)
	}
}

func (status *Status) reportSource(s *poll.Status) {
	add := func(message, advice string) { status.report("source "+s.Name, message, advice) }
	try := "Try the request with: syncline poll --dry-run " + s.Name
	switch {
	case !s.DownSince.IsZero():
		add(
			fmt.Sprintf(
				"the platform has been failing since %s: %s", s.DownSince.Format(time.RFC3339), s.LastFailure.Error,
			),
			try,
		)
	case s.PausedUntil.After(time.Now()):
		add(
			"the platform asks for a pause until "+s.PausedUntil.Format(time.RFC3339),
			"Set rate or budget to stay within its limits.",
		)
	case s.Failing > 1:
		add(s.Error, "List them with: syncline devices --failing "+s.Name)
	case s.Failing == 1:
		add(s.Error, try)
	}
	if silent := s.States[device.Silent]; silent > 0 {
		add(
			english.Plural(silent, "device is", "devices are")+" silent",
			"The platform answers, but has nothing new from them. List them with: syncline devices --state silent "+s.Name,
		)
	}
	if s.Missing != "" {
		add(
			s.Missing,
			"They are asked for again at each start or reload, and daily. List them, or give them up, with: "+
				"syncline missing "+s.Name,
		)
	}
	for _, old := range s.OldReadings {
		add(old.String(), old.Advice())
	}
	if s.ListError != "" {
		add("cannot list the devices: "+s.ListError, "The last list that could be read stays in use.")
	}
	if s.Aside > 0 {
		add(english.Plural(int(s.Aside), "row is", "rows are")+" set aside", "See why with: syncline aside "+s.Name)
	}
	if !s.AsideOverflow.IsZero() {
		add("unusable rows from "+s.AsideOverflow.Format(time.RFC3339)+" on have found no room aside",
			"Retry or drop those that are aside. If the request has {from}, the others are then fetched again.")
	}
	if s.Shortfall != "" {
		add(s.Shortfall, "")
	}
}
