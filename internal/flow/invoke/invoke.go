// Package invoke executes one attempt of a service: a command, a request to a
// microservice, or a jq expression. Each turns lines of JSON into lines of JSON.
package invoke

import (
	"context"
	"io"
)

// Service executes attempts. When ctx ends it stops the work, and returns only
// once it will write no more to the call's Output and Log.
type Service interface {
	Invoke(ctx context.Context, call Call) error
}

// Call is one attempt.
type Call struct {
	Flow, Service string
	Run, Attempt  int64
	// Key is the same for attempts that may repeat one another's effects.
	Key string

	Input *io.SectionReader
	// Output may refuse a write, which ends the attempt with that error.
	Output io.Writer
	Log    io.Writer
}
