package flow

import (
	"fmt"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/flow/plan"
)

// Status is the state of a run, or of a service in one.
type Status string

// The states. Only a service is ever Pending or NotRun.
const (
	Running     Status = "running"
	Interrupted Status = "interrupted" // the next run resumes it
	Succeeded   Status = "succeeded"
	Failed      Status = "failed"
	Cancelled   Status = "cancelled"
	Pending     Status = "pending"
	NotRun      Status = "skipped" // because a predecessor did not succeed
)

func (s Status) unfinished() bool { return s == Running || s == Interrupted }

// Cause is what started a run.
type Cause string

// The causes.
const (
	ByHand     Cause = "manual"
	ByInterval Cause = "interval"
	ByCron     Cause = "cron"
	ByChange   Cause = "change"
	ByValidity Cause = "validity" // a deferred record became valid
	ByRestart  Cause = "restart"  // serve started, and the last run had failed
)

// Run is a flow's run as its history keeps it. Timestamps count from StartedAt.
type Run struct {
	Number     int64     `json:"run"`
	Status     Status    `json:"status"`
	Trigger    Cause     `json:"trigger"`
	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`
	// Resumed counts the times that the run was taken up after an interruption.
	Resumed int `json:"resumed,omitempty"`
	// Error is that of the first service to fail.
	Error string `json:"error,omitempty"`
	// Unusable counts the records that services skipped as expired or invalid.
	Unusable int64 `json:"unusable,omitempty"`
	// DeferredUntil is the earliest of any service, even one that failed.
	DeferredUntil time.Time `json:"heldUntil,omitzero"`
	plan.Summary
	// Order and Services are left out of lists of runs.
	Order    []string              `json:"order,omitempty"`
	Services map[string]ServiceRun `json:"services,omitempty"`
}

// ServiceRun is a service's last attempt in a run. The timestamps that it did not reach are 0.
type ServiceRun struct {
	plan.Step
	Status         Status  `json:"status"`
	Attempts       int     `json:"attempts"`
	Key            string  `json:"idempotencyKey,omitempty"`
	RecordsWritten int64   `json:"recordsWritten"`
	Skipped        Skipped `json:"skipped,omitzero"`
	Error          string  `json:"error,omitempty"`
	Log            string  `json:"log,omitempty"` // the end of its stderr
}

// Skipped counts the records that were left out of a service's input.
type Skipped struct {
	Expired  int64 `json:"expired"`
	Invalid  int64 `json:"invalid"` // with a time that cannot be read
	Deferred int64 `json:"held"`    // until they become valid
	// DeferredUntil is when the first deferred record becomes valid.
	DeferredUntil time.Time `json:"heldUntil,omitzero"`
	// Records names the first of the expired and the invalid.
	Records []SkippedRecord `json:"records,omitempty"`
}

// SkippedRecord is a record that a service was not given.
type SkippedRecord struct {
	Collection string `json:"collection"`
	ID         string `json:"id"`
	Reason     string `json:"reason"`
}

func (s *Skipped) add(count *int64, collection, id, reason string) {
	const maxNamed = 20
	*count++
	if len(s.Records) < maxNamed {
		s.Records = append(s.Records, SkippedRecord{collection, id, reason})
	}
}

// Timeline returns the services that started, in the form that is drawn.
func (r *Run) Timeline() plan.Timeline {
	t := plan.Timeline{Summary: r.Summary}
	for _, name := range r.Order {
		if service := r.Services[name]; service.ReadLock > 0 {
			t.Steps = append(t.Steps, service.Step)
		}
	}
	return t
}

// setResults fills in the services, which are given as f's, and what follows from them.
func (r *Run) setResults(f *Flow, results []ServiceRun) {
	steps := make([]plan.Step, len(results))
	for i := range results {
		steps[i] = results[i].Step
	}
	endWritesAtHandOver(steps)
	r.Summary = plan.NewTimeline(f.Graph, r.Mechanism, f.Config.Deadline.Std(), steps).Summary
	r.Order, r.Services, r.Error, r.Unusable = nil, make(map[string]ServiceRun, len(results)), "", 0
	for i, result := range results {
		result.Step = steps[i]
		r.Order, r.Services[result.Name] = append(r.Order, result.Name), result
		r.DeferredUntil = earliest(r.DeferredUntil, result.Skipped.DeferredUntil)
		r.Unusable += result.Skipped.Expired + result.Skipped.Invalid
		if result.Status == Failed && r.Error == "" {
			r.Error = fmt.Sprintf("service %s: %s", result.Name, result.Error)
		}
	}
}

// endWritesAtHandOver corrects each WriteUnlock, which can only be noted some
// time after the fact, to no later than when the next service had the table.
func endWritesAtHandOver(steps []plan.Step) {
	grants := map[string][]plan.Seconds{}
	for _, step := range steps {
		grants[step.Writes] = append(grants[step.Writes], step.WriteLock)
		for table := range step.BytesRead {
			grants[table] = append(grants[table], step.ReadLock)
		}
	}
	for _, times := range grants {
		slices.Sort(times)
	}
	for i := range steps {
		times := grants[steps[i].Writes]
		if next, _ := slices.BinarySearch(times, steps[i].WriteLock+1); next < len(times) {
			steps[i].WriteUnlock = min(steps[i].WriteUnlock, times[next])
		}
	}
}
