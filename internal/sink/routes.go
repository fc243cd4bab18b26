package sink

import (
	_ "embed"
	"errors"
	"net/http"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/server/rest"
)

//go:embed openapi.yaml
var openAPI []byte

// Routes returns the API of the sinks that find gives by name. It wants an admin token.
func Routes(find func(name string) (*Sink, error)) rest.Feature {
	route := func(method, action string, handle func(*Sink, http.ResponseWriter, *rest.Request) error) rest.Route {
		return rest.Route{
			Method: method,
			Path:   "/-/sinks/{name}" + action,
			Handle: func(w http.ResponseWriter, r *rest.Request) error {
				s, err := find(r.PathValue("name"))
				if err == nil {
					err = handle(s, w, r)
				}
				if errors.Is(err, ErrUnknown) || errors.Is(err, job.ErrNotAside) {
					return rest.Errorf(http.StatusNotFound, "%v", err)
				}
				return err
			},
		}
	}
	return rest.Feature{OpenAPI: openAPI, Routes: []rest.Route{
		route(http.MethodGet, "", (*Sink).serveStatus),
		route(http.MethodGet, "/aside", (*Sink).serveAside),
		route(http.MethodPost, "/retry", (*Sink).serveRetry),
		route(http.MethodPost, "/dismiss", (*Sink).serveDismiss),
		route(http.MethodPost, "/replay", (*Sink).serveReplay),
	}}
}

func (s *Sink) serveStatus(w http.ResponseWriter, r *rest.Request) error {
	status, err := s.Status(r.Context())
	return rest.Answer(w, http.StatusOK, status, err)
}

func (s *Sink) serveAside(w http.ResponseWriter, r *rest.Request) error {
	limit, err := r.Limit(100, 1000)
	if err != nil {
		return err
	}
	list, err := s.Aside(r.Context(), r.URL.Query().Get("after"), limit+1)
	if err != nil {
		return err
	}
	return rest.WriteJSON(w, http.StatusOK, struct {
		Records []Aside `json:"records"`
		More    bool    `json:"more"`
	}{list[:min(len(list), limit)], len(list) > limit})
}

type affected struct {
	Count int64 `json:"count"`
}

func (s *Sink) serveRetry(w http.ResponseWriter, r *rest.Request) error {
	count, err := s.Retry(r.Context(), r.URL.Query()["id"]...)
	return rest.Answer(w, http.StatusAccepted, affected{count}, err)
}

func (s *Sink) serveDismiss(w http.ResponseWriter, r *rest.Request) error {
	ids := r.URL.Query()["id"]
	if all := r.URL.Query().Get("all") == "true"; all == (len(ids) > 0) {
		return rest.BadRequest("give either id, as often as needed, or all=true")
	}
	count, err := s.Dismiss(r.Context(), ids...)
	return rest.Answer(w, http.StatusOK, affected{count}, err)
}

func (s *Sink) serveReplay(w http.ResponseWriter, r *rest.Request) (err error) {
	var since time.Time
	if text := r.URL.Query().Get("since"); text != "" {
		since, err = s.Times.Parse(text)
		if err != nil {
			return rest.BadRequest("since: %v", err)
		}
	}
	return rest.Answer(w, http.StatusAccepted, nil, s.Replay(r.Context(), since))
}
