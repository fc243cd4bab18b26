package peer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/syncline/syncline/internal/outbound"
	"github.com/syncline/syncline/internal/server/rest"
)

const (
	// requestPatience is how long a request that waits for no changes may meet silence.
	requestPatience = 30 * time.Second
	// The system takes up to sendBuffer bytes ahead of a link, which may be as
	// slow as slowestLink bytes a second. That silence is not the peer's.
	sendBuffer  = 256 << 10
	slowestLink = 2 << 10
	// A request asks before it sends a body over largeBody, or one over
	// smallBody that is also out of step with the link's pace. A proxy that
	// refuses it halfway may lose its 413 with the connection.
	smallBody, largeBody = 16 << 10, 1 << 20
)

var (
	errSilent = errors.New("the connection is open but silent")
	errCutOff = errors.New("the reply was cut off")
)

// patience is how long the peer may be silent before the connection is given up.
func (l *Link) patience(waits bool) time.Duration {
	patience := l.settings.Heartbeat*3/2 + 5*time.Second
	if waits {
		return patience
	}
	return min(patience, requestPatience)
}

// post sends a request and passes the body of a 200 to read. Any other answer
// is a *rest.Problem. Only silence has a time limit, so a slow link takes as
// long as it needs.
func (l *Link) post(
	ctx context.Context, path, mediaType string, body []byte, patience time.Duration,
	read func(io.Reader, context.CancelCauseFunc) error,
) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	watchdog := time.AfterFunc(patience, func() { abort(errSilent) })
	defer watchdog.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.remote.URL+path, nil)
	if err != nil {
		return err
	}
	request.GetBody = func() (io.ReadCloser, error) {
		unsent := bytes.NewReader(body)
		return io.NopCloser(readerFunc(func(p []byte) (int, error) {
			watchdog.Reset(patience + time.Duration(min(len(body), sendBuffer)/slowestLink)*time.Second)
			return unsent.Read(p)
		})), nil
	}
	request.Body, _ = request.GetBody()
	request.ContentLength = int64(len(body))
	// The empty Idempotency-Key is not sent. It lets the transport repeat a
	// request that met a connection which had been closed while idle.
	request.Header = http.Header{
		"Content-Type": {
			mediaType,
		},
		"User-Agent":      {"syncline"},
		"Accept-Encoding": {"identity"},
		"Idempotency-Key": nil,
	}
	if len(body) > min(max(l.pace.now(), smallBody), largeBody) {
		request.Header.Set("Expect", "100-continue")
	}
	l.counts.requests.Add(1)
	l.counts.bytesSent.Add(request.ContentLength)
	response, err := l.remote.Client.Do(request)
	if err != nil {
		return l.linkError(ctx, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		problem := rest.ProblemFrom(response)
		if problem.Status == http.StatusNotFound && problem.Detail == "" {
			problem.Detail = "no Syncline node answers at this URL; check its port and path"
		}
		return problem
	}
	reply := response.Body
	return read(readerFunc(func(p []byte) (int, error) {
		watchdog.Reset(patience)
		defer watchdog.Stop()
		n, err := reply.Read(p)
		l.counts.bytesReceived.Add(int64(n))
		if err != nil && err != io.EOF { //nolint:errorlint // Readers return io.EOF bare.
			err = l.linkError(ctx, fmt.Errorf("%w: %w", errCutOff, err))
		}
		return n, err
	}), abort)
}

func (l *Link) linkError(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	if errors.Is(err, errSilent) {
		l.Close() // the other connections have probably gone the same way
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return outbound.ExplainTLS(failure.Err)
	}
	return err
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// hungUp reports whether err is how a request ends when its peer stops.
func hungUp(err error) bool {
	return errors.Is(err, errCutOff) || errors.Is(err, io.EOF) || statusOf(err) == http.StatusServiceUnavailable
}

// statusOf returns the status of an error that is an answer, and otherwise zero.
func statusOf(err error) int {
	if problem, answered := errors.AsType[*rest.Problem](err); answered {
		return problem.Status
	}
	return 0
}
