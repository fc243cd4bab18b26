// Package metrics answers the programs that watch a node: Prometheus, and
// whatever decides where to send requests.
package metrics

import (
	"context"
	_ "embed"
	"net/http"
	"time"

	"github.com/syncline/syncline/internal/server/rest"
)

//go:embed openapi.yaml
var openAPI []byte

// readyTimeout is how long the store may take to answer and still count as there.
const readyTimeout = 5 * time.Second

// Routes offers what collect adds as metrics, and is ready while probe succeeds.
func Routes(collect func(context.Context, *Metrics) error, probe func(context.Context) error) rest.Feature {
	getMetrics := func(w http.ResponseWriter, r *rest.Request) error {
		var metrics Metrics
		if err := collect(r.Context(), &metrics); err != nil {
			return err
		}
		metrics.addProcess()
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, err := w.Write(metrics.text)
		return err
	}
	getReady := func(w http.ResponseWriter, r *rest.Request) error {
		ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
		defer cancel()
		if probe(ctx) != nil {
			// The caller has no token, so it is not told the cause.
			return rest.Errorf(http.StatusServiceUnavailable, `the store does not answer; "syncline status" says why`)
		}
		return rest.WriteJSON(w, http.StatusOK, map[string]bool{"ready": true})
	}
	return rest.Feature{OpenAPI: openAPI, Routes: []rest.Route{
		{Method: http.MethodGet, Path: "/-/metrics", Access: rest.Monitor, Handle: getMetrics},
		{Method: http.MethodGet, Path: "/-/ready", Access: rest.Public, Handle: getReady},
	}}
}
