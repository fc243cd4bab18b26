package node

import (
	"context"
	"crypto/tls"
	"fmt"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/peer/hub"
	"github.com/syncline/syncline/internal/server/api"
	"github.com/syncline/syncline/internal/server/metrics"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/server/web"
	"github.com/syncline/syncline/internal/sink"
	"github.com/syncline/syncline/internal/source/poll"
	"github.com/syncline/syncline/internal/source/poll/control"
	"github.com/syncline/syncline/internal/version"
)

const apiJob = "api"

func (n *Node) checkListen() error {
	if listen := n.Config.Listen; listen.Cert != "" {
		if _, err := tls.LoadX509KeyPair(string(listen.Cert), string(listen.Key)); err != nil {
			return config.At(err, "listen", "cert")
		}
	}
	return nil
}

func (n *Node) routes() []rest.Feature {
	if n.hub == nil { // it outlives a reload
		n.hub = hub.New(
			hub.Options{Store: n.Store, Tokens: n.Tokens, Waiter: n.Waiter, Identity: n.identity(), Log: n.Log},
		)
	}
	flows, _ := n.Flows() // jobs has reported any mistake
	return []rest.Feature{
		api.Status(n.Status), metrics.Routes(n.metrics, n.probeStore), web.Page(), web.Login(n.Logins, n.Log),
		poll.Routes(n.Source), control.Routes(n.FindSource), flows.Routes(), n.hub.Feature(), sink.Routes(n.Sink),
	}
}

func (n *Node) probeStore(ctx context.Context) error {
	_, err := n.Store.Collections(ctx)
	return err
}

func (n *Node) listen(ctx context.Context) (*api.Listener, error) {
	listen := n.Config.Listen
	return api.Listen(ctx, api.ListenOptions{
		Address: listen.Address, CertFile: string(listen.Cert), KeyFile: string(listen.Key),
		TLS: listen.TLS, InsecureHTTP: listen.InsecureHTTP,
	}, n.Tokens)
}

func (s *process) serveAPI(listener *api.Listener) {
	n := s.node
	server := api.New(api.Options{
		Store: n.Store, Tokens: n.Tokens, Waiter: n.Waiter, Features: n.routes(),
		PublicURL: n.Config.Listen.URL, Version: version.String(), Log: n.Log,
	})
	s.server, s.port = server, portOf(listener.URL)
	s.start(job.Job{Name: apiJob, Run: func(ctx context.Context) error {
		if listener.Exposed {
			n.Log.Warn("insecure_http is set: tokens and data cross the network in the clear")
		}
		if n.Listening != nil {
			n.Listening(n, listener.URL)
		}
		// A node that cannot serve its API stops.
		if err := server.Serve(ctx, listener); err != nil && ctx.Err() == nil {
			s.fail(fmt.Errorf("%s: %w", apiJob, err))
		}
		return nil
	}})
}
