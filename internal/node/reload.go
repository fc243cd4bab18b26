package node

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/job"
)

// Loader reads a configuration afresh.
type Loader func() (*config.Config, error)

// reload puts a new configuration in force. All that can fail comes first, so
// that an error leaves the running one as it was.
func (s *process) reload(load Loader) error {
	cfg, err := load()
	if err == nil {
		err = checkReloadable(s.node.Config, cfg)
	}
	if err != nil {
		return err
	}
	next := new(*s.node)
	next.Config = cfg
	jobs, err := next.jobs()
	if err != nil {
		return err
	}
	if cfg.Listen == s.node.Config.Listen {
		s.node = next
		s.server.SetFeatures(next.routes())
	} else if err := s.move(next); err != nil {
		return cfg.Locate(config.At(err, "listen"))
	}
	next.inForce.Store(cfg)
	stopped, started := s.reconcile(jobs)
	next.running.RetryNow()
	next.Log.Info("reloaded the configuration", "stopped", stopped, "started", started)
	return nil
}

func checkReloadable(running, next *config.Config) error {
	fixed := func(key string, changed bool) error {
		if !changed {
			return nil
		}
		return config.At(errors.New("changes only with a restart"), key)
	}
	return next.Locate(errors.Join(
		fixed(
			"node", running.Node != next.Node,
		),
		fixed("data", running.Data != next.Data),
		fixed("store", running.Store != next.Store),
	))
}

// move serves the API as next says. The old listener goes first only if it may
// be what is in the way, and then comes back if that does not help.
func (s *process) move(next *Node) error {
	listener, err := next.listen(s.ctx)
	if err != nil && portOf(next.Config.Listen.Address) != s.port {
		return err
	}
	s.end(apiJob)
	if err != nil {
		listener, err = next.listen(s.ctx)
	}
	if err == nil {
		s.node = next
	} else {
		var lost error
		listener, lost = s.node.listen(s.ctx)
		if lost != nil {
			s.fail(fmt.Errorf("take back the address after a failed reload: %w", lost))
			return err
		}
	}
	s.serveAPI(listener)
	return err
}

// portOf takes an address or a URL.
func portOf(address string) string { return address[strings.LastIndex(address, ":")+1:] }

// reconcile makes jobs the ones that run, and leaves alone those that have not changed.
func (s *process) reconcile(jobs []job.Job) (stopped, started []string) {
	stale := maps.Clone(s.tasks)
	delete(stale, apiJob)
	jobs = slices.DeleteFunc(jobs, func(j job.Job) bool {
		t := stale[j.Name]
		unchanged := t != nil && t.digest == s.node.digest(j.Name)
		if unchanged {
			delete(stale, j.Name)
		}
		return unchanged
	})
	stopped = slices.Sorted(maps.Keys(stale))
	s.end(stopped...)
	for _, j := range jobs {
		s.start(j)
		started = append(started, j.Name)
	}
	return stopped, started
}

// digest sums up the settings that a job depends on.
func (n *Node) digest(job string) string {
	switch kind, name, _ := strings.Cut(job, "/"); kind {
	case servingJob:
		return ""
	case "source", "flow", "peer", "sink":
		return n.Config.Digest(kind+"s", name) + n.Config.Digest("collections")
	}
	return n.Config.Digest()
}
