package poll

import (
	_ "embed"
	"errors"
	"net/http"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/source/ingest"
)

//go:embed openapi.yaml
var openAPI []byte

// Routes shows admins the devices and the rows set aside of the sources that find returns.
func Routes(find func(name string) (*Source, error)) rest.Feature {
	route := func(method, path string, handle func(*Source, *rest.Request) (any, error)) rest.Route {
		return rest.Route{
			Method: method,
			Path:   "/-/sources/{name}/" + path,
			Handle: func(w http.ResponseWriter, r *rest.Request) error {
				var answer any
				source, err := find(r.PathValue("name"))
				if err == nil {
					answer, err = handle(source, r)
				}
				if _, unknown := errors.AsType[*UnknownSourceError](err); unknown || errors.Is(err, job.ErrNotAside) {
					return rest.Errorf(http.StatusNotFound, "%v", err)
				}
				return rest.Answer(w, http.StatusOK, answer, err)
			},
		}
	}
	return rest.Feature{OpenAPI: openAPI, Routes: []rest.Route{
		route(http.MethodGet, "devices", listDevices),
		route(http.MethodGet, "stored-devices", listStoredDevices),
		route(http.MethodGet, "series", getSeries),
		route(http.MethodGet, "aside", listAside),
		route(http.MethodPost, "aside/retry", func(s *Source, r *rest.Request) (any, error) {
			rows, err := s.RetryAside(r.Context(), r.URL.Query()["id"]...)
			return RowCount{rows}, err
		}),
		route(http.MethodDelete, "aside", func(s *Source, r *rest.Request) (any, error) {
			rows, err := s.DropAside(r.Context(), r.URL.Query()["id"]...)
			return RowCount{rows}, err
		}),
	}}
}

// RowCount is how many rows set aside were stored or dropped.
type RowCount struct {
	Rows int `json:"rows"`
}

func listAside(s *Source, r *rest.Request) (any, error) {
	limit, err := r.Limit(100, 1000)
	if err != nil {
		return nil, err
	}
	all := []ingest.Aside{}
	for rows, err := range s.ListAside(r.Context()) {
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
		if len(all) >= limit {
			return all[:limit], nil
		}
	}
	return all, nil
}
