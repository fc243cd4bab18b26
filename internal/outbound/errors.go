package outbound

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// MaxRetryAfter is the longest pause that a server can ask for.
const MaxRetryAfter = 24 * time.Hour

// ErrTooLarge reports a response that is oversized or endless.
var ErrTooLarge = errors.New("the response is larger than the limit")

// ErrLogin marks a failure to obtain a token, which no request can get past.
var ErrLogin = errors.New("log in")

// ErrDiverted reports a redirect that leads away from what was asked for.
var ErrDiverted = errors.New("redirects to another page, such as one for logging in; check url and auth")

// An UnreachableError is a request that got no whole answer.
type UnreachableError struct {
	Host  string
	Cause error
}

func (e *UnreachableError) Error() string { return fmt.Sprintf("reach %s: %v", e.Host, e.Cause) }
func (e *UnreachableError) Unwrap() error { return e.Cause }

// A StatusError is an answer with a status other than 2xx.
type StatusError struct {
	Host   string
	Status int
	// RetryAfter is the pause that the server asked for, or zero.
	RetryAfter time.Duration
	// Excerpt is the start of the body, on one line and free of secrets.
	Excerpt string
}

func (e *StatusError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", e.Host, e.Status, http.StatusText(e.Status)))
	if e.Excerpt != "" {
		text += ": " + e.Excerpt
	}
	return text
}

// Temporary reports whether the server, rather than the request, is at fault.
func (e *StatusError) Temporary() bool {
	return e.Status >= 500 || e.Status == http.StatusTooManyRequests || e.Status == http.StatusRequestTimeout
}

// Temporary reports whether the same request may well succeed later.
func Temporary(err error) bool {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.Temporary()
	}
	_, unreachable := errors.AsType[*UnreachableError](err)
	return unreachable
}

// A RefusalError is a failure reported inside a 2xx response.
type RefusalError struct {
	Message string
	// expired is set when the configuration recognises a stale token.
	expired bool
}

func (e *RefusalError) Error() string { return "the platform reports an error: " + e.Message }

func statusError(resp *Response, secrets *secrets) *StatusError {
	return &StatusError{
		Host:       resp.URL.Host,
		Status:     resp.Status,
		RetryAfter: resp.RetryAfter(),
		Excerpt:    secrets.excerpt(string(resp.Body[:min(len(resp.Body), maxScrubbed)]), 200),
	}
}

// RetryAfter returns the pause that the server asks for, or zero.
func (r *Response) RetryAfter() time.Duration { return retryAfter(r.Header, time.Now()) }

// retryAfter reads seconds or a date. A date counts from the server's own
// clock where it shows one, since ours may be wrong.
func retryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, MaxRetryAfter.Seconds()) * float64(time.Second))
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if sent, err := http.ParseTime(header.Get("Date")); err == nil {
		now = sent
	}
	return min(max(until.Sub(now), 0), MaxRetryAfter)
}

// oneLine makes a server's text safe for a terminal and at most limit characters long.
func oneLine(text string, limit int) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	runes := []rune(strings.Join(words, " "))
	if len(runes) > limit {
		return string(runes[:limit]) + "..."
	}
	return string(runes)
}
