package flow

import (
	_ "embed"
	"errors"
	"net/http"
	"strconv"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/flow/plan"
	"github.com/syncline/syncline/internal/flow/report"
	"github.com/syncline/syncline/internal/server/rest"
)

//go:embed openapi.yaml
var openAPI []byte

// Routes offers the flows, their plans and their runs to admins.
func (r *Runner) Routes() rest.Feature {
	get := func(path string, handle flowHandler) rest.Route {
		return rest.Route{Method: http.MethodGet, Path: "/-/flows/{name}" + path, Handle: r.withFlow(handle)}
	}
	return rest.Feature{OpenAPI: openAPI, Routes: []rest.Route{
		{Method: http.MethodGet, Path: "/-/flows", Handle: r.listFlows},
		{Method: http.MethodPost, Path: "/-/flows/{name}/runs", Handle: r.withFlow(r.postRun)},
		get("/plan", r.getPlan),
		get("/runs", r.listRuns),
		get("/runs/{run}", r.getRun),
	}}
}

type flowHandler func(http.ResponseWriter, *rest.Request, *Flow) error

func (r *Runner) withFlow(handle flowHandler) rest.Handler {
	return func(w http.ResponseWriter, req *rest.Request) error {
		f, err := r.Flow(req.PathValue("name"))
		if err == nil {
			err = handle(w, req, f)
		}
		if errors.Is(err, ErrNotFound) {
			return rest.Errorf(http.StatusNotFound, "%v", err)
		}
		return err
	}
}

func (r *Runner) listFlows(w http.ResponseWriter, req *rest.Request) error {
	overviews := []Overview{}
	for _, f := range r.flows {
		overview, err := r.Overview(req.Context(), f)
		if err != nil {
			return err
		}
		overviews = append(overviews, overview)
	}
	return rest.WriteJSON(w, http.StatusOK, map[string][]Overview{"flows": overviews})
}

func (r *Runner) postRun(w http.ResponseWriter, req *rest.Request, f *Flow) error {
	return rest.Answer(w, http.StatusAccepted, nil, r.Request(req.Context(), f))
}

func (r *Runner) getPlan(w http.ResponseWriter, req *rest.Request, f *Flow) error {
	mechanism := f.Config.Mechanism
	if query := req.URL.Query(); query.Has("mechanism") {
		mechanism = config.Mechanism(query.Get("mechanism"))
	}
	if err := mechanism.Check(); err != nil {
		return rest.BadRequest("%v", err)
	}
	model, _, err := r.Model(req.Context(), f)
	if err != nil {
		return err
	}
	p := model.Plan(mechanism)
	return answer(w, req, p, p.Timeline)
}

func (r *Runner) listRuns(w http.ResponseWriter, req *rest.Request, f *Flow) error {
	limit, err := req.Limit(20, f.Config.History+1)
	if err != nil {
		return err
	}
	runs, err := r.History(req.Context(), f, limit)
	return rest.Answer(w, http.StatusOK, map[string][]Run{"runs": runs}, err)
}

func (r *Runner) getRun(w http.ResponseWriter, req *rest.Request, f *Flow) error {
	number, err := ParseRunNumber(req.PathValue("run"))
	if err != nil {
		return rest.BadRequest("%v", err)
	}
	run, err := r.Lookup(req.Context(), f, number)
	if err != nil {
		return err
	}
	return answer(w, req, run, run.Timeline())
}

// ParseRunNumber reads a run's number, or "last", as [Runner.Lookup] takes it.
func ParseRunNumber(text string) (int64, error) {
	number, err := strconv.ParseInt(text, 10, 64)
	if text != "last" && (err != nil || number < 1) {
		return 0, errors.New(`a run is named by its number, or by "last"`)
	}
	return number, nil
}

func answer[T *plan.Plan | *Run](w http.ResponseWriter, req *rest.Request, value T, timeline plan.Timeline) error {
	switch format := req.URL.Query().Get("format"); format {
	case "", "json":
		return rest.WriteJSON(w, http.StatusOK, value)
	case "svg":
		w.Header().Set("Content-Type", "image/svg+xml")
		_, err := w.Write(report.SVG(timeline))
		return err
	default:
		return rest.BadRequest("format must be json or svg, not %.40q", format)
	}
}
