package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/outbound"
	"github.com/syncline/syncline/internal/sink"
	"github.com/syncline/syncline/internal/sink/http"
	"github.com/syncline/syncline/internal/sink/mqtt"
	"github.com/syncline/syncline/internal/sink/sql"
)

// Sink returns the configured sink with the given name, or sink.ErrUnknown.
func (n *Node) Sink(name string) (*sink.Sink, error) {
	cfg, ok := n.Config.Sinks.Get(name)
	if !ok {
		return nil, fmt.Errorf(
			"%w: %.80q; the configuration has %s", sink.ErrUnknown, name,
			cmp.Or(strings.Join(n.Config.Sinks.Names(), ", "), "none"),
		)
	}
	s, err := n.newSink(name, cfg)
	return s, n.Config.Locate(config.At(err, "sinks", name))
}

func (n *Node) newSink(name string, cfg config.Sink) (*sink.Sink, error) {
	spec, err := sink.NewSpec(name, n.Config.Node, cfg)
	if err != nil {
		return nil, err
	}
	var destination sink.Destination
	switch {
	case cfg.SQL != nil:
		destination, err = sql.New(spec, cfg.SQL, n.Config.Dir())
		err = config.At(err, "sql")
	case cfg.HTTP != nil:
		options := outbound.Options{Store: n.Store, Secrets: n.Config.FromEnvironment()}
		destination, err = http.New(spec, cfg.HTTP, options)
		err = config.At(err, "http")
	default:
		destination, err = mqtt.New(spec, cfg.MQTT)
		err = config.At(err, "mqtt")
	}
	if err != nil {
		return nil, err
	}
	return sink.New(spec, destination, n.Store, n.Log), nil
}

func (n *Node) sinkJobs() (jobs []job.Job, err error) {
	for _, name := range n.Config.Sinks.Names() {
		s, failure := n.Sink(name)
		err = errors.Join(err, failure)
		if failure == nil {
			jobs = append(jobs, job.Job{Name: s.Lease(), Run: s.Run, Exclusive: true})
		}
	}
	return jobs, err
}

func (n *Node) sinkStatus(ctx context.Context, status *Status) {
	for _, name := range n.Config.Sinks.Names() {
		var one sink.Status
		s, err := n.Sink(name)
		if err == nil {
			one, err = s.Status(ctx)
		}
		if err != nil {
			status.reportFailure("sink "+name, err)
			continue
		}
		status.Sinks = append(status.Sinks, one)
		if one.IsFailing() {
			status.report(
				"sink "+name, one.LastError,
				"Nothing is lost: serve keeps trying. To try now: syncline sink deliver "+name,
			)
		}
		if len(one.Aside) > 0 {
			status.report(
				"sink "+name,
				fmt.Sprintf(
					"%s set aside; %.80q: %s", english.Plural(int(one.SetAside), "record is", "records are"),
					one.Aside[0].ID, one.Aside[0].Reason,
				),
				fmt.Sprintf(
					"List them with: syncline sink aside %s. Once the cause is mended: syncline sink retry %[1]s", name,
				),
			)
		}
	}
}
