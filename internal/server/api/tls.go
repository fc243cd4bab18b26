package api

import (
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/auth/keyring"
)

// serverTLS shows the node's own certificate to clients that hold its pin, and
// the operator's, if there is one, to the rest. Tokens therefore outlive any
// change of the operator's certificate.
func serverTLS(ctx context.Context, options ListenOptions, tokens *keyring.Keyring) (*tls.Config, error) {
	own, err := tokens.Certificate(ctx)
	if err != nil {
		return nil, err
	}
	var operators *certificateFiles
	if options.CertFile != "" {
		operators = &certificateFiles{certFile: options.CertFile, keyFile: options.KeyFile}
		if _, err := operators.current(); err != nil {
			return nil, err
		}
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		NextProtos: []string{"http/1.1"},
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if operators == nil || slices.Contains(hello.SupportedProtos, auth.PinnedProtocol) {
				return own, nil
			}
			return operators.current()
		},
	}, nil
}

// certificateFiles follows a certificate that is renewed in place.
type certificateFiles struct {
	certFile, keyFile string

	mu     sync.Mutex
	loaded *tls.Certificate
	readAt time.Time
}

// current keeps to the last good pair while a renewal is half written.
func (c *certificateFiles) current() (*tls.Certificate, error) {
	const rereadAfter = time.Minute
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.readAt) < rereadAfter {
		return c.loaded, nil
	}
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err == nil {
		c.loaded = &pair
	} else if c.loaded == nil {
		return nil, fmt.Errorf("load the certificate %s with the key %s: %w", c.certFile, c.keyFile, err)
	}
	c.readAt = time.Now()
	return c.loaded, nil
}
