package flow

import (
	"context"
	"time"
)

// Overview is how a flow is doing.
type Overview struct {
	Name     string `json:"name"`
	Services int    `json:"services"`
	// Last is the latest run, without its services.
	Last *Run `json:"last,omitempty"`
	// Next is when an interval, cron or a record's validity starts a run, if serve is running.
	Next time.Time `json:"next,omitzero"`
	// Runs, Failures and MissedDeadlines count from the flow's first run.
	Runs            int64 `json:"runs"`
	Failures        int64 `json:"failures"`
	MissedDeadlines int64 `json:"missedDeadlines"`
}

// Overview reports on a flow, from the store alone.
func (r *Runner) Overview(ctx context.Context, f *Flow) (Overview, error) {
	st, err := r.observeState(ctx, f)
	o := Overview{
		Name:            f.Name,
		Services:        len(f.services),
		Runs:            st.Last.Number,
		Failures:        st.Failures,
		MissedDeadlines: st.MissedDeadlines,
	}
	if st.Last.Number > 0 {
		o.Last = &st.Last
	}
	if err != nil || f.Config.Trigger.IsZero() {
		return o, err
	}
	now := r.store.Now()
	timers, err := r.timers(ctx, f, st, now, now)
	for _, timer := range timers {
		o.Next = earliest(o.Next, timer.at.UTC())
	}
	return o, err
}

// logRun says little of a run that went well, since a flow may run every second.
func (r *Runner) logRun(run *Run) {
	log := r.log.With("flow", run.Flow, "run", run.Number)
	log.Debug("run finished", "status", run.Status, "trigger", run.Trigger, "took", time.Duration(run.Total))
	if run.MissedDeadline {
		log.Warn("a run missed its deadline", "took", time.Duration(run.Total), "deadline", time.Duration(run.Deadline))
	}
	for _, name := range run.Order {
		service := run.Services[name]
		if service.Status == Failed {
			log.Error("a service failed", "service", name, "error", service.Error, "stderr", service.Log)
		}
		if skipped := service.Skipped; len(skipped.Records) > 0 {
			first := skipped.Records[0]
			log.Warn("records were skipped", "service", name, "expired", skipped.Expired, "invalid", skipped.Invalid,
				"first", first.Collection+"/"+first.ID, "reason", first.Reason)
		}
	}
}
