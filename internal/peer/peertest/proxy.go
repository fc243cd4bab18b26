package peertest

import (
	"io"
	"net/http"
)

// CutReplies lets the node do its work, and ends the connection once the reply
// passes so many bytes. Each cut is reported first.
func CutReplies(after int, cut func()) Proxy {
	return func(w http.ResponseWriter, r *http.Request, node http.Handler) {
		limited := &cutWriter{ResponseWriter: w, left: after}
		node.ServeHTTP(limited, r)
		if limited.left < 0 {
			if after > 0 {
				_ = http.NewResponseController(w).Flush()
			}
			cut()
			panic(http.ErrAbortHandler)
		}
	}
}

type cutWriter struct {
	http.ResponseWriter
	left int
}

func (c *cutWriter) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func (c *cutWriter) Write(p []byte) (n int, err error) {
	if passed := p[:max(0, min(c.left, len(p)))]; len(passed) > 0 {
		_, err = c.ResponseWriter.Write(passed)
	}
	c.left -= len(p)
	return len(p), err
}

// CutRequests is CutReplies for the other direction.
func CutRequests(after int, cut func()) Proxy {
	return func(w http.ResponseWriter, r *http.Request, node http.Handler) {
		if r.ContentLength <= int64(after) {
			node.ServeHTTP(w, r)
			return
		}
		r.Body = io.NopCloser(io.LimitReader(r.Body, int64(after)))
		CutReplies(0, cut)(w, r, node)
	}
}

// LimitBodies answers 413 to a request of more than so many bytes.
func LimitBodies(most int64) Proxy {
	return func(w http.ResponseWriter, r *http.Request, node http.Handler) {
		if r.ContentLength > most {
			http.Error(w, "<h1>413 Request Entity Too Large</h1>", http.StatusRequestEntityTooLarge)
		} else {
			node.ServeHTTP(w, r)
		}
	}
}
