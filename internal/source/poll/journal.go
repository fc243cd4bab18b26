package poll

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/source/poll/fetch"
	"github.com/syncline/syncline/internal/source/poll/schedule"
	"github.com/syncline/syncline/internal/store"
)

// How long what a crash may harmlessly lose can wait to be stored. An idle
// node spares its flash; news of trouble reaches status at once.
const (
	soon      = 200 * time.Millisecond
	whileBusy = 5 * time.Second
	whileIdle = 10 * time.Minute
)

// mostUnsaved bounds the cursors that wait in memory, and so the commit that stores them.
const mostUnsaved = 4000

// A Failure is why a device's queries are failing.
type Failure struct {
	Error string        `json:"error"`
	Lane  schedule.Lane `json:"lane"`
	Since time.Time     `json:"since"`
	At    time.Time     `json:"at"`
}

// Health is how a source's platform has been answering.
type Health struct {
	LastSuccess time.Time `json:"lastSuccess,omitzero"`
	// LastReading is when a new or changed reading was last stored.
	LastReading time.Time `json:"lastReading,omitzero"`
	// LastFailure stays after the trouble has passed.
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

// A journal is what a runner stores apart from its readings.
type journal struct {
	health   Health
	failures map[string]Failure
	// unsaved holds cursors by their short names; nil deletes one.
	unsaved map[string][]byte
	// traits are those of the platform as last noted.
	traits fetch.Traits
	// earlier counts the requests of earlier runs.
	earlier int64
	// stalled and overflowed keep each trouble to one line of the log.
	stalled, overflowed bool
	// logged is when a failure was last logged.
	logged time.Time
	timer  *time.Timer
	due    time.Time // zero if nothing waits to be saved
}

func (j *journal) saveWithin(d time.Duration) {
	if due := time.Now().Add(d); j.due.IsZero() || due.Before(j.due) {
		j.due = due
		j.timer.Reset(d)
	}
}

func (j *journal) note(name string, value []byte, within time.Duration) {
	if j.unsaved[name] = value; len(j.unsaved) == mostUnsaved {
		within = 0
	}
	j.saveWithin(within)
}

// succeeded clears the failures of a query's lane. History is fetched again
// only by history, so a live query that works does not hide one that does not.
func (j *journal) succeeded(q *schedule.Query, now time.Time) {
	if j.health.LastSuccess.IsZero() {
		j.saveWithin(soon)
	}
	j.health.LastSuccess = now.UTC()
	j.saveWithin(whileIdle)
	for _, device := range q.Devices {
		failure, failing := j.failures[device]
		if failing && (failure.Lane == q.Lane || now.Sub(failure.At) > 2*lastBackoff) {
			delete(j.failures, device)
			j.note(failurePrefix+device, nil, soon)
		}
	}
}

// failed reports whether the failure is news worth a line of the log.
func (j *journal) failed(q *schedule.Query, err error, now time.Time) (news bool) {
	failure := Failure{Error: err.Error(), Lane: q.Lane, At: now.UTC()}
	for _, device := range q.Devices {
		within := whileIdle
		if before, failing := j.failures[device]; failing {
			failure.Since = before.Since
		} else {
			failure.Since, within, news = failure.At, soon, true
		}
		j.failures[device] = failure
		j.note(failurePrefix+device, encode(failure), within)
	}
	// Thousands of devices that fail together get a line a second.
	if news = (news || failure.Error != j.health.LastFailure.Error) && now.Sub(j.logged) >= time.Second; news {
		j.logged = now
	}
	j.health.LastFailure = failure
	return news
}

func encode[T Health | Failure | storedTraits](value T) []byte {
	encoded, _ := json.Marshal(value) // Text, numbers and times of this age always encode.
	return encoded
}

// readCursors decodes the JSON cursors that have a prefix, by the rest of their names.
func readCursors[T Health | Failure](snap *store.Snapshot, prefix string) (map[string]T, error) {
	values := map[string]T{}
	for cursor, err := range snap.Cursors(store.Range{Prefix: prefix}) {
		var value T
		if err == nil {
			err = json.Unmarshal(cursor.Value, &value)
		}
		if err != nil {
			return nil, err
		}
		values[strings.TrimPrefix(cursor.Name, prefix)] = value
	}
	return values, nil
}

// summarise names the latest of some devices' failures.
func summarise(failures map[string]Failure, devices int) string {
	latest := slices.MaxFunc(slices.Sorted(maps.Keys(failures)), func(a, b string) int { return failures[a].At.Compare(failures[b].At) })
	switch cause := failures[latest].Error; {
	case latest == "":
		return cause
	case len(failures) == 1:
		return fmt.Sprintf("device %q: %s", latest, cause)
	default:
		return fmt.Sprintf("%d of %d devices fail, such as %q: %s", len(failures), devices, latest, cause)
	}
}
