package poll

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/source/poll/schedule"
	"github.com/syncline/syncline/internal/store"
)

// A Failure is why a device's queries are failing.
type Failure struct {
	Error string        `json:"error"`
	Lane  schedule.Lane `json:"lane"`
	Since time.Time     `json:"since"`
	At    time.Time     `json:"at"`
}

// Health is how a source's platform has been answering.
type Health struct {
	job.Health
	// LastReading is when a new or changed reading was last stored.
	LastReading time.Time `json:"lastReading,omitzero"`
	// LastFailure is the last error with its lane. It stays after the trouble has passed.
	LastFailure Failure `json:"lastFailure,omitzero"`
	// DownSince is set while the platform is only being probed.
	DownSince time.Time `json:"downSince,omitzero"`
	// PausedUntil is the end of the last pause that the platform asked for.
	PausedUntil time.Time `json:"pausedUntil,omitzero"`
	// ListError is why the device list could not be read again.
	ListError string `json:"listError,omitempty"`
	// Requests counts all that the source has ever made.
	Requests int64 `json:"requests"`
}

// merge adds what another share of the source has seen.
func (h *Health) merge(part Health) {
	lastAttempt := func(h *Health) time.Time { return later(h.LastSuccess, h.LastFailure.At) }
	if lastAttempt(&part).After(lastAttempt(h)) {
		h.DownSince, h.FailingSince = part.DownSince, part.FailingSince
	}
	if part.LastFailure.At.After(h.LastFailure.At) {
		h.LastFailure, h.LastError, h.LastErrorAt = part.LastFailure, part.LastError, part.LastErrorAt
	}
	h.LastSuccess, h.LastReading = later(h.LastSuccess, part.LastSuccess), later(h.LastReading, part.LastReading)
	h.PausedUntil, h.ListError = later(h.PausedUntil, part.PausedUntil), cmp.Or(h.ListError, part.ListError)
	h.Requests, h.Failures = h.Requests+part.Requests, h.Failures+part.Failures
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (r *Runner) loadHealth(ctx context.Context) error {
	return r.Store.View(ctx, r.Collection, func(snap *store.Snapshot) error {
		parts, err := job.LoadAll[Health](snap, r.Cursor(healthPrefix))
		if err != nil {
			return err
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		own := r.opts.Part.name()
		r.health = parts[own]
		// This run will find out for itself.
		r.health.DownSince, r.health.PausedUntil, r.health.ListError = time.Time{}, time.Time{}, ""
		if r.health != parts[own] {
			r.saver.Within(whileBusy)
		}
		// So will any other share that still runs, and one that does not can never say that the trouble is over.
		for name, part := range parts {
			if name != own && part.ListError != "" {
				part.ListError = ""
				r.setLater(healthPrefix+name, encode(part), soon)
			}
		}
		r.failures, err = job.LoadAll[Failure](snap, r.Cursor(failurePrefix))
		return err
	})
}

// currentHealth needs r.mu.
func (r *Runner) currentHealth() Health {
	health := r.health
	health.Requests += r.throttle.passed.Load()
	return health
}

// noteSuccess clears the failures of a query's lane. History is fetched again only
// by history, so a live query that works does not hide one that does not. It needs r.mu.
func (r *Runner) noteSuccess(q *schedule.Query, now time.Time) {
	if r.health.LastSuccess.IsZero() {
		r.saver.Within(soon)
	}
	r.health.Succeed(now)
	r.saver.Within(whileIdle)
	for _, device := range q.Devices {
		failure, failing := r.failures[device]
		if failing && (failure.Lane == q.Lane || now.Sub(failure.At) > 2*queryBackoff.Last) {
			delete(r.failures, device)
			r.setLater(failurePrefix+device, nil, soon)
		}
	}
}

// noteFailure reports whether the failure is news worth a line of the log. It needs r.mu.
func (r *Runner) noteFailure(q *schedule.Query, err error, now time.Time) (news bool) {
	failure := Failure{Error: err.Error(), Lane: q.Lane, At: now.UTC()}
	news = failure.Error != r.health.LastFailure.Error
	for _, device := range q.Devices {
		within := whileIdle
		if before, failing := r.failures[device]; failing {
			failure.Since = before.Since
		} else {
			failure.Since, within, news = failure.At, soon, true
		}
		r.failures[device] = failure
		r.setLater(failurePrefix+device, encode(failure), within)
	}
	r.health.Fail(now, err)
	r.health.LastFailure = failure
	// Thousands of devices that fail together get a line a second.
	return news && r.failureLog.Allow()
}

func encode[T Health | Failure | storedTraits](value T) []byte {
	encoded, _ := json.Marshal(value) // Text, numbers and times of this age always encode.
	return encoded
}

// summarise names the latest of some devices' failures.
func summarise(failures map[string]Failure, devices int) string {
	latest := slices.MaxFunc(
		slices.Sorted(maps.Keys(failures)), func(a, b string) int { return failures[a].At.Compare(failures[b].At) },
	)
	switch cause := failures[latest].Error; {
	case latest == "":
		return cause
	case len(failures) == 1:
		return fmt.Sprintf("device %q: %s", latest, cause)
	default:
		return fmt.Sprintf("%d of %d devices fail, such as %q: %s", len(failures), devices, latest, cause)
	}
}
