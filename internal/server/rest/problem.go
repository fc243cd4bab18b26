package rest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// ProblemType is the media type of a Problem.
const ProblemType = "application/problem+json"

// A Problem is an error that the caller is meant to read (RFC 9457). It has no
// type of its own: the status says what kind it is.
type Problem struct {
	Status int    `json:"status"`
	Title  string `json:"title"`
	Detail string `json:"detail,omitempty"`
	// Conflicts lists the ids whose base was stale, in a 409.
	Conflicts []string `json:"conflicts,omitempty"`
}

// Errorf returns a problem whose detail names the cause and the remedy.
func Errorf(status int, format string, args ...any) *Problem {
	detail := strings.ToValidUTF8(fmt.Sprintf(format, args...), "\uFFFD")
	return &Problem{Status: status, Title: http.StatusText(status), Detail: detail}
}

func (p *Problem) Error() string {
	if p.Detail == "" {
		return fmt.Sprintf("%d %s", p.Status, p.Title)
	}
	return fmt.Sprintf("%d %s: %s", p.Status, p.Title, p.Detail)
}

// ProblemFrom reads the problem in a failed response. An answer that is no
// problem document, such as a proxy's page, gives just its status.
func ProblemFrom(response *http.Response) *Problem {
	const largest = 32 << 20 // a 409 can name every id of a full batch
	var p Problem
	if json.NewDecoder(io.LimitReader(response.Body, largest)).Decode(&p) != nil {
		p = Problem{}
	}
	p.Status, p.Title = response.StatusCode, http.StatusText(response.StatusCode)
	if to := response.Header.Get("Location"); to != "" && p.Detail == "" {
		p.Detail = "the server points to " + to
	}
	return &p
}

// BadRequest is Errorf for a mistake in the request.
func BadRequest(format string, args ...any) *Problem {
	return Errorf(http.StatusBadRequest, format, args...)
}
