package outbound

import (
	"io"
	"net/http"
)

// A Stream carries a request's body and its answer without holding either in
// memory. A signature does not cover the body.
type Stream struct {
	Body *io.SectionReader
	// Answer receives the body of a 2xx response, whatever its size. If Do
	// fails, it may have received a part.
	Answer io.Writer
}

// attach makes the stream, if there is one, the body of req.
func (s *Stream) attach(req *http.Request) {
	if s == nil || s.Body.Size() == 0 || req.Method == http.MethodGet {
		return
	}
	req.ContentLength = s.Body.Size()
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(s.Body.Outer())), nil }
	req.Body, _ = req.GetBody()
}
