package poll

import (
	_ "embed"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/poll/ingest"
	"github.com/syncline/syncline/internal/rest"
)

//go:embed openapi.yaml
var openAPI []byte

// Routes shows admins the devices and the rows set aside of the sources that find returns.
func Routes(find func(name string) (*Source, error)) rest.Feature {
	route := func(method, path string, handle func(*Source, *rest.Request) (any, error)) rest.Route {
		return rest.Route{Method: method, Path: "/-/sources/{name}/" + path, Handle: func(w http.ResponseWriter, r *rest.Request) error {
			source, err := find(r.PathValue("name"))
			if _, unknown := errors.AsType[*UnknownSourceError](err); unknown {
				return rest.Errorf(http.StatusNotFound, "%v", err)
			} else if err != nil {
				return err
			}
			answer, err := handle(source, r)
			if err != nil {
				return err
			}
			return rest.WriteJSON(w, http.StatusOK, answer)
		}}
	}
	return rest.Feature{OpenAPI: openAPI, Routes: []rest.Route{
		route(http.MethodGet, "devices", listDevices),
		route(http.MethodGet, "aside", listAside),
		route(http.MethodPost, "aside/retry", func(s *Source, r *rest.Request) (any, error) {
			rows, err := s.RetryAside(r.Context())
			return RowCount{rows}, err
		}),
		route(http.MethodDelete, "aside", func(s *Source, r *rest.Request) (any, error) {
			rows, err := s.DropAside(r.Context())
			return RowCount{rows}, err
		}),
	}}
}

// RowCount is how many rows set aside were stored or dropped.
type RowCount struct {
	Rows int `json:"rows"`
}

func listDevices(s *Source, r *rest.Request) (any, error) {
	limit, err := r.Limit(1000, 100_000)
	if err != nil {
		return nil, err
	}
	survey, err := s.Survey(r.Context())
	if err != nil {
		return nil, err
	}
	query := r.URL.Query()
	search, after := strings.ToLower(query.Get("search")), query.Get("after")
	answer := struct {
		Total   int            `json:"total"`
		Devices []DeviceStatus `json:"devices"`
	}{Devices: []DeviceStatus{}}
	slices.Sort(survey.Names)
	for _, name := range survey.Names {
		if !strings.Contains(strings.ToLower(name), search) {
			continue
		}
		if answer.Total++; (after == "" || name > after) && len(answer.Devices) < limit {
			answer.Devices = append(answer.Devices, survey.Device(name))
		}
	}
	return answer, nil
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
		if all = append(all, rows...); len(all) >= limit {
			return all[:limit], nil
		}
	}
	return all, nil
}
