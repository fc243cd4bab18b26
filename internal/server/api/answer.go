package api

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"
	"time"
)

// endGrace is how long an interrupted request may take to send its error.
const endGrace = time.Second

// An answer is a ResponseWriter that knows whether it has begun, and that
// neither a stalled caller nor a revoked token can keep open.
//
// Errors from setting deadlines are dropped: they mean a closed connection,
// which the next read or write reports, or a writer without a connection.
type answer struct {
	http.ResponseWriter
	control     *http.ResponseController
	begun       bool
	bodyRead    bool
	interrupted atomic.Bool
	// last marks an answer that was ready although its request was interrupted.
	// It is sent, if that is quick, and then the connection closes.
	last bool
}

// Unwrap lets http.ResponseController reach the connection.
func (a *answer) Unwrap() http.ResponseWriter { return a.ResponseWriter }

func (a *answer) WriteHeader(status int) {
	a.begun = true
	a.last = a.interrupted.Load()
	if a.last {
		// An interrupted read spoils the connection for later requests.
		a.Header().Set("Connection", "close")
		_ = a.control.SetWriteDeadline(time.Now().Add(endGrace))
	}
	a.ResponseWriter.WriteHeader(status)
}

func (a *answer) Write(body []byte) (written int, err error) {
	const pieceSize = 16 << 10 // passes within stallTimeout at 2,400 bit/s
	for piece := range slices.Chunk(body, pieceSize) {
		if err := a.pace(); err != nil {
			return written, err
		}
		n, err := a.ResponseWriter.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// FlushError is what http.ResponseController calls to flush.
func (a *answer) FlushError() error {
	if err := a.pace(); err != nil {
		return err
	}
	return a.control.Flush()
}

// pace gives the next write stallTimeout, or fails if the answer must be cut short.
func (a *answer) pace() error {
	if !a.begun {
		a.WriteHeader(http.StatusOK)
	}
	if a.last {
		return nil
	}
	_ = a.control.SetWriteDeadline(time.Now().Add(stallTimeout))
	if a.interrupted.Load() {
		return context.Canceled
	}
	return nil
}

// interruptWhenDone unblocks the connection's reads and writes once ctx ends.
// After the returned function returns, the connection is left alone.
func (a *answer) interruptWhenDone(ctx context.Context) (stop func()) {
	done := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(done)
		a.interrupted.Store(true)
		_ = a.control.SetReadDeadline(time.Now())
		_ = a.control.SetWriteDeadline(time.Now().Add(endGrace))
	})
	return func() {
		if !cancel() {
			<-done
		}
	}
}
