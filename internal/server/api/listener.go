package api

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/auth/keyring"
)

// ListenOptions say where and how a node listens.
type ListenOptions struct {
	Address string
	// CertFile and KeyFile hold the operator's certificate, as PEM.
	CertFile, KeyFile string
	// TLS asks for TLS on loopback too. Elsewhere it is the default.
	TLS bool
	// InsecureHTTP serves plain HTTP off loopback.
	InsecureHTTP bool
}

// A Listener is a bound port that is not yet served.
type Listener struct {
	// URL is where to reach it; with the host's name if it is on every interface.
	URL string
	// Exposed says that tokens and data cross a network in the clear.
	Exposed bool

	socket net.Listener
}

// Listen binds the address. Off loopback it speaks TLS unless told otherwise.
func Listen(ctx context.Context, options ListenOptions, tokens *keyring.Keyring) (*Listener, error) {
	// TCP keep-alives would cost a metered link more than its heartbeats.
	socket, err := (&net.ListenConfig{KeepAlive: -1}).Listen(ctx, "tcp", options.Address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen or the key listen", err)
	}
	// The bound address decides about TLS, since a name can resolve to anything.
	bound := socket.Addr().(*net.TCPAddr) //nolint:forcetypeassert // It is a TCP socket.
	local := bound.IP.IsLoopback()
	if options.CertFile == "" && !options.TLS && (local || options.InsecureHTTP) {
		return &Listener{URL: "http://" + reachableAt(bound), Exposed: !local, socket: socket}, nil
	}
	config, err := serverTLS(ctx, options, tokens)
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return &Listener{URL: "https://" + reachableAt(bound), socket: tls.NewListener(socket, config)}, nil
}

func reachableAt(bound *net.TCPAddr) string {
	if name, err := os.Hostname(); err == nil && bound.IP.IsUnspecified() {
		return net.JoinHostPort(name, strconv.Itoa(bound.Port))
	}
	return bound.String()
}

// Close frees a port that will not be served.
func (l *Listener) Close() error { return l.socket.Close() }

// Serve answers on the listener and Runs, until ctx ends. That ends the open
// requests too: those that were not yet committing get 503.
func (s *Server) Serve(ctx context.Context, listener *Listener) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// Only HTTP/1.1 is offered, where a request has its connection to itself:
	// a stalled one can be cut without harm to others.
	server := &http.Server{
		Handler:           s,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeader,
		ErrorLog:          log.New(serverLog{s.log}, "", 0),
	}
	failed := make(chan error, 1)
	go func() {
		failed <- server.Serve(listener.socket)
		stop()
	}()
	s.Run(ctx)

	const grace = 3 * time.Second
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	if server.Shutdown(closing) != nil {
		_ = server.Close() // This cuts the requests that are still open.
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve %s: %w", listener.URL, err)
	}
	return nil
}

// serverLog passes on what net/http reports, such as a handler's panic.
type serverLog struct{ log *slog.Logger }

func (l serverLog) Write(line []byte) (int, error) {
	if text := strings.TrimSpace(string(line)); strings.HasPrefix(text, "http: TLS handshake error") {
		l.log.Debug(text) // routine on a public port
	} else {
		l.log.Error(text)
	}
	return len(line), nil
}
