package control

import (
	"context"
	_ "embed"
	"errors"
	"net/http"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/source/poll/schedule"
)

//go:embed openapi.yaml
var openAPI []byte

// ErrNotFound marks an order for a source or for devices that the node lacks.
var ErrNotFound = errors.New("not found")

// Find returns the source that an order names, after checking that it has
// devices to match each pattern and, for a refetch, a history to ask for.
type Find func(ctx context.Context, source string, history bool, devices ...config.Pattern) (Source, error)

// Routes lets admins give orders over HTTP.
func Routes(find Find) rest.Feature {
	const path = "/-/sources/{name}/"
	route := func(method, name string, handle func(Find, http.ResponseWriter, *rest.Request) error) rest.Route {
		return rest.Route{
			Method: method,
			Path:   path + name,
			Access: rest.Admin,
			Handle: func(w http.ResponseWriter, r *rest.Request) error {
				switch err := handle(find, w, r); {
				case errors.Is(err, ErrInvalid):
					return rest.BadRequest("%v", err)
				case errors.Is(err, ErrNotFound), errors.Is(err, ErrNoOverride):
					return rest.Errorf(http.StatusNotFound, "%v", err)
				default:
					return err
				}
			},
		}
	}
	return rest.Feature{OpenAPI: openAPI, Routes: []rest.Route{
		route(http.MethodGet, "priorities", listPriorities),
		route(http.MethodPost, "priorities", setPriority),
		route(http.MethodDelete, "priorities", clearPriority),
		route(http.MethodPost, "poll", pollNow),
		route(http.MethodPost, "refetch", refetch),
	}}
}

func listPriorities(find Find, w http.ResponseWriter, r *rest.Request) error {
	source, err := find(r.Context(), r.PathValue("name"), false)
	if err != nil {
		return err
	}
	all, err := source.Priorities(r.Context())
	return rest.Answer(w, http.StatusOK, all, err)
}

func setPriority(find Find, w http.ResponseWriter, r *rest.Request) error {
	var body schedule.Override
	if err := r.ReadJSON(&body); err != nil {
		return err
	}
	source, err := find(r.Context(), r.PathValue("name"), false, body.Devices)
	if err == nil {
		err = source.SetPriority(r.Context(), body)
	}
	return rest.Answer(w, http.StatusNoContent, nil, err)
}

func clearPriority(find Find, w http.ResponseWriter, r *rest.Request) error {
	source, err := find(r.Context(), r.PathValue("name"), false)
	if err == nil {
		err = source.ClearPriority(r.Context(), config.Pattern(r.URL.Query().Get("devices")))
	}
	return rest.Answer(w, http.StatusNoContent, nil, err)
}

func pollNow(find Find, w http.ResponseWriter, r *rest.Request) error {
	var body struct {
		Devices []config.Pattern `json:"devices"`
	}
	if r.ContentLength != 0 {
		if err := r.ReadJSON(&body); err != nil {
			return err
		}
	}
	source, err := find(r.Context(), r.PathValue("name"), false, body.Devices...)
	if err == nil {
		err = source.PollNow(r.Context(), body.Devices...)
	}
	return rest.Answer(w, http.StatusAccepted, nil, err)
}

func refetch(find Find, w http.ResponseWriter, r *rest.Request) error {
	var body Command
	if err := r.ReadJSON(&body); err != nil {
		return err
	}
	source, err := find(r.Context(), r.PathValue("name"), true, body.Devices...)
	if err == nil {
		err = source.Refetch(r.Context(), body.From, body.To, body.Devices...)
	}
	return rest.Answer(w, http.StatusAccepted, nil, err)
}
