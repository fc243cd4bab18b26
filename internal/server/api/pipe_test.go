package api

import (
	"context"
	"net"
	"net/http"
	"sync"
	"testing"

	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/store/storetest"
)

// pipes is a network in memory, on which a virtual clock can run.
type pipes struct {
	dialed chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.dialed:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *pipes) Close() error {
	p.once.Do(func() { close(p.closed) })
	return nil
}

func (*pipes) Addr() net.Addr { return &net.TCPAddr{} }

func (p *pipes) dial() net.Conn {
	near, far := net.Pipe()
	p.dialed <- far
	return near
}

// startOnPipes is start for testing/synctest.
func startOnPipes(t *testing.T, features ...rest.Feature) (caller, *pipes) {
	return servePipes(t, newServer(storetest.Open(t), features...))
}

func servePipes(t *testing.T, server *Server) (caller, *pipes) {
	network := &pipes{dialed: make(chan net.Conn), closed: make(chan struct{})}
	transport := &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return network.dial(), nil },
	}
	return serveOn(t, server, &Listener{URL: "http://node.test", socket: network}, transport), network
}
