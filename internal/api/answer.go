package api

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"
	"time"
)

// lastWords is how long a request that has been ended may take to say why.
const lastWords = time.Second

// An answer is a ResponseWriter that knows whether it has begun, and that
// neither a stalled caller nor a revoked token can keep open.
//
// Errors from setting deadlines are dropped: they mean a closed connection,
// which the next read or write reports, or a writer without a connection.
type answer struct {
	http.ResponseWriter
	control *http.ResponseController
	// paced gives each piece of the body stallTimeout to leave.
	paced       bool
	begun       bool
	bodyRead    bool
	interrupted atomic.Bool
	// last marks an answer that was ready although its request was interrupted.
	// It is sent, if that is quick, and then the connection closes.
	last bool
}

// cutShort reports whether the answer must not be taken for whole.
func (a *answer) cutShort() bool { return a.interrupted.Load() && !a.last }

// Unwrap lets http.ResponseController reach the connection.
func (a *answer) Unwrap() http.ResponseWriter { return a.ResponseWriter }

func (a *answer) WriteHeader(status int) {
	a.begun = true
	if a.last = a.paced && a.interrupted.Load(); a.last {
		a.Header().Set("Connection", "close")
		_ = a.control.SetWriteDeadline(time.Now().Add(lastWords))
	}
	a.ResponseWriter.WriteHeader(status)
}

func (a *answer) FlushError() error {
	a.begun = true
	return a.control.Flush()
}

func (a *answer) Write(body []byte) (written int, err error) {
	const pieceSize = 16 << 10
	for piece := range slices.Chunk(body, pieceSize) {
		if a.paced && !a.last {
			_ = a.control.SetWriteDeadline(time.Now().Add(stallTimeout))
		}
		if a.cutShort() {
			return written, context.Canceled
		}
		a.begun = true
		n, err := a.ResponseWriter.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// interruptWhenDone unblocks the connection's reads and writes once ctx ends.
// After the returned function returns, the connection is left alone.
func (a *answer) interruptWhenDone(ctx context.Context) (stop func()) {
	done := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(done)
		a.interrupted.Store(true)
		_ = a.control.SetReadDeadline(time.Now())
		_ = a.control.SetWriteDeadline(time.Now().Add(lastWords))
	})
	return func() {
		if !cancel() {
			<-done
		}
	}
}
