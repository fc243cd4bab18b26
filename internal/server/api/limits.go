package api

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/syncline/syncline/internal/server/rest"
)

// The limits that docs/api.md states.
const (
	maxBody      = 64 << 20 // as sent, and again once decompressed
	maxHeader    = 64 << 10
	maxBatch     = 100_000
	usualPage    = 1000
	maxPage      = 10_000
	maxPageBytes = 8 << 20
	maxWait      = 5 * time.Minute

	headerTimeout = 30 * time.Second
	// stallTimeout bounds silence, not the whole transfer: a slow network may
	// take as long as it needs.
	stallTimeout = time.Minute
	idleTimeout  = 2 * time.Minute
)

var (
	errTooLarge = rest.Errorf(http.StatusRequestEntityTooLarge,
		"a body may hold %d MiB, as sent and once decompressed; send smaller batches", maxBody>>20)
	errStalled = rest.Errorf(http.StatusRequestTimeout, "nothing of the body arrived for %v", stallTimeout)
)

// limitBody replaces the request's body by one that is decompressed, and whose
// errors are problems.
func limitBody(a *answer, r *http.Request) error {
	if r.ContentLength == 0 {
		return nil
	}
	if r.ContentLength > maxBody {
		return errTooLarge
	}
	// This bounds the server's own draining of a body that no handler reads.
	_ = a.control.SetReadDeadline(time.Now().Add(stallTimeout))
	body := http.MaxBytesReader(nil, &pacedBody{ReadCloser: r.Body, answer: a}, maxBody)
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip":
		plain, err := gzip.NewReader(body)
		if err != nil {
			return bodyProblem(err)
		}
		body = http.MaxBytesReader(nil, plain, maxBody)
	default:
		a.Header().Set("Accept-Encoding", "gzip")
		return rest.Errorf(
			http.StatusUnsupportedMediaType, "Content-Encoding %q is not supported; use gzip or none", encoding,
		)
	}
	r.Body = explainedBody{body}
	return nil
}

// A pacedBody gives each read stallTimeout.
type pacedBody struct {
	io.ReadCloser
	answer *answer
	// err keeps a read after the end from setting a deadline, which would end
	// the request's context while its handler still works.
	err error
}

func (b *pacedBody) Read(p []byte) (n int, _ error) {
	if b.err != nil {
		return 0, b.err
	}
	deadline := time.Now().Add(stallTimeout)
	_ = b.answer.control.SetReadDeadline(deadline)
	if b.answer.interrupted.Load() {
		return 0, context.Canceled
	}
	n, b.err = b.ReadCloser.Read(p)
	b.answer.bodyRead = errors.Is(b.err, io.EOF)
	if errors.Is(b.err, os.ErrDeadlineExceeded) && !time.Now().Before(deadline) {
		b.err = errStalled
	}
	return n, b.err
}

type explainedBody struct{ io.ReadCloser }

func (b explainedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // Readers return io.EOF bare.
		err = bodyProblem(err)
	}
	return n, err
}

func bodyProblem(err error) error {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return errTooLarge
	}
	if errors.Is(err, errStalled) {
		return errStalled
	}
	return rest.BadRequest("the body cannot be read: %v", err)
}
