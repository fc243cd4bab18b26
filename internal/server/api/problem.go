package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/auth/keyring"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/store"
)

// retryAfter is the seconds that a caller should wait after 429, 503 or 507.
const retryAfter = "5"

// refusal returns the problem for an error that is the caller's doing, or nil.
func refusal(err error) *rest.Problem {
	if problem, is := errors.AsType[*rest.Problem](err); is {
		return problem
	}
	_, badRecord := errors.AsType[*store.RecordError](err)
	switch {
	case errors.Is(err, auth.ErrMalformed), errors.Is(err, keyring.ErrRefused):
		return rest.Errorf(http.StatusUnauthorized, "%v", err)
	case errors.Is(err, store.ErrTooLarge):
		return rest.Errorf(http.StatusRequestEntityTooLarge, "%v", err)
	case errors.Is(err, store.ErrReadOnly):
		return rest.Errorf(http.StatusForbidden, "%v", err)
	case badRecord:
		return rest.BadRequest("%v", err)
	}
	return nil
}

// problemFor says what the caller may know of an error, and logs the rest.
func (s *Server) problemFor(r *http.Request, err error) *rest.Problem {
	if problem := refusal(err); problem != nil {
		return problem
	}
	switch {
	case r.Context().Err() != nil, errors.Is(err, context.Canceled):
		// The other cause is a caller who has left, and reads no answer.
		return rest.Errorf(http.StatusServiceUnavailable, "the node is stopping; repeat the request")
	case errors.Is(err, store.ErrUnavailable):
		s.log.Debug("request met an unavailable store", "route", r.Pattern, "error", err)
		return rest.Errorf(http.StatusServiceUnavailable, "the node's store is unavailable; repeat the request")
	case errors.Is(err, store.ErrDiskFull):
		return rest.Errorf(
			http.StatusInsufficientStorage,
			"the node's disk is full or nearly so, and it takes in no records; repeat the request once it has space",
		)
	}
	s.log.Error("request failed", "method", r.Method, "route", r.Pattern, "error", err)
	return rest.Errorf(http.StatusInternalServerError, "the node's log has the cause")
}

func (s *Server) writeProblem(a *answer, r *http.Request, err error) {
	problem, header := s.problemFor(r, err), a.Header()
	switch problem.Status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", `Bearer realm="syncline"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable, http.StatusInsufficientStorage:
		header.Set("Retry-After", retryAfter)
	}
	if r.ContentLength != 0 && !a.bodyRead {
		// The server drains what is left of the body, and must not do so for ever.
		_ = a.control.SetReadDeadline(time.Now().Add(endGrace))
		header.Set("Connection", "close")
	}
	_ = rest.WriteJSON(a, problem.Status, problem) // nobody is left to tell
}
