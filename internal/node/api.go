package node

import (
	"context"
	"crypto/tls"
	"slices"

	"github.com/syncline/syncline/internal/api"
	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/rest"
)

func (n *Node) apiJobs() ([]job, error) {
	if listen := n.Config.Listen; listen.Cert != "" {
		if _, err := tls.LoadX509KeyPair(string(listen.Cert), string(listen.Key)); err != nil {
			return nil, config.At(err, "listen", "cert")
		}
	}
	return []job{{name: "api", run: n.serveAPI, essential: true}}, nil
}

func (n *Node) routes() []rest.Feature {
	return slices.Concat([]rest.Feature{api.Status(n.Status)},
		n.sourceRoutes(), n.pollingRoutes(), n.flowRoutes(), n.peerRoutes(), n.sinkRoutes())
}

func (n *Node) serveAPI(ctx context.Context) error {
	listen := n.Config.Listen
	options := api.Options{
		Store: n.Store, Tokens: n.Tokens, Waiter: n.Waiter, Features: n.routes(), PublicURL: listen.URL, Log: n.Log,
	}
	options.Version = n.identity().Software
	server := api.New(options)
	listener, err := api.Listen(ctx, api.ListenOptions{
		Address: listen.Address, CertFile: string(listen.Cert), KeyFile: string(listen.Key),
		TLS: listen.TLS, InsecureHTTP: listen.InsecureHTTP,
	}, n.Tokens)
	if err != nil {
		return err
	}
	if listener.Exposed {
		n.Log.Warn("insecure_http is set: tokens and data cross the network in the clear")
	}
	if n.Listening != nil {
		n.Listening(listener.URL)
	}
	return server.Serve(ctx, listener)
}
