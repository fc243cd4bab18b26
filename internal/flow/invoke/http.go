package invoke

import (
	"context"
	"net/http"
	"strconv"

	"github.com/syncline/syncline/internal/outbound"
)

const ndjson = "application/x-ndjson"

// HTTP is a running microservice. It is sent the input in a POST, and a 2xx
// answer's body is its output.
type HTTP struct {
	Client *outbound.Client
	URL    string
}

// Invoke implements Service.
func (h HTTP) Invoke(ctx context.Context, call Call) error {
	run, attempt := strconv.FormatInt(call.Run, 10), strconv.FormatInt(call.Attempt, 10)
	_, err := h.Client.Do(ctx, outbound.Request{
		Method: http.MethodPost,
		URL:    h.URL,
		Header: http.Header{
			"Content-Type":     {ndjson},
			"Accept":           {ndjson},
			"Idempotency-Key":  {call.Key},
			"Syncline-Flow":    {call.Flow},
			"Syncline-Service": {call.Service},
			"Syncline-Run":     {run},
			"Syncline-Attempt": {attempt},
		},
		Delivers: true,
		Public:   []string{call.Flow, call.Service, run, attempt, call.Key},
		Stream:   &outbound.Stream{Body: call.Input, Answer: call.Output},
	})
	return err
}
