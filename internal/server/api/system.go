package api

import (
	"context"
	"net/http"

	"github.com/syncline/syncline/internal/server/rest"
)

// getHealth does not ask the store: a restart would not bring that back.
func getHealth(w http.ResponseWriter, _ *rest.Request) error {
	return rest.WriteJSON(w, http.StatusOK, map[string]bool{"healthy": true})
}

func (s *Server) getOpenAPI(w http.ResponseWriter, r *rest.Request) error {
	description, err := describe(s.routing.Load().features, s.options.Version)
	if err != nil {
		return err
	}
	description.Servers = []object{{"url": r.BaseURL}}
	return rest.WriteJSON(w, http.StatusOK, description)
}

func (s *Server) listCollections(w http.ResponseWriter, r *rest.Request) error {
	names, err := s.store.Collections(r.Context())
	if err != nil {
		return err
	}
	type reach struct {
		Name  string   `json:"name"`
		Read  []string `json:"read"`
		Write []string `json:"write"`
	}
	reached := []reach{}
	for _, name := range names {
		if read, write := r.Grant.Readable(name), r.Grant.Writable(name); !read.Empty() || !write.Empty() {
			reached = append(reached, reach{name, append([]string{}, read...), append([]string{}, write...)})
		}
	}
	return rest.WriteJSON(w, http.StatusOK, map[string][]reach{"collections": reached})
}

const statusOpenAPI = `
paths:
  /-/status:
    get:
      operationId: getStatus
      summary: What "syncline status --json" prints
      responses:
        "200":
          description: The report.
          content: {application/json: {schema: {type: object}}}
`

// Status is the feature that shows a node's status report to admins.
func Status[Report any](report func(context.Context) (Report, error)) rest.Feature {
	get := func(w http.ResponseWriter, r *rest.Request) error {
		current, err := report(r.Context())
		return rest.Answer(w, http.StatusOK, current, err)
	}
	return rest.Feature{
		Routes:  []rest.Route{{Method: http.MethodGet, Path: "/-/status", Access: rest.Admin, Handle: get}},
		OpenAPI: []byte(statusOpenAPI),
	}
}
