package job

import (
	"strings"
	"time"
)

// Health is how a job's attempts have gone. Status, metrics and the page are made from it.
type Health struct {
	LastSuccess time.Time `json:"lastSuccess,omitzero"`
	// Failures counts the attempts that failed, ever.
	Failures int64 `json:"failures,omitempty"`
	// LastError stays after the trouble has passed.
	LastError   string    `json:"lastError,omitempty"`
	LastErrorAt time.Time `json:"lastErrorAt,omitzero"`
	// FailingSince is zero unless the last attempt failed.
	FailingSince time.Time `json:"failingSince,omitzero"`
}

// IsFailing reports whether the last attempt failed.
func (h *Health) IsFailing() bool { return !h.FailingSince.IsZero() }

// Succeed notes a success, and reports whether it ends a time of failure.
func (h *Health) Succeed(now time.Time) (recovered bool) {
	recovered = h.IsFailing()
	h.LastSuccess, h.FailingSince = now.UTC(), time.Time{}
	return recovered
}

// Fail notes a failure, and reports whether it is news: the first in a row, or of another cause.
func (h *Health) Fail(now time.Time, err error) (news bool) {
	message := Brief(err)
	news = !h.IsFailing() || h.LastError != message
	if !h.IsFailing() {
		h.FailingSince = now.UTC()
	}
	h.Failures, h.LastError, h.LastErrorAt = h.Failures+1, message, now.UTC()
	return news
}

// Brief returns an error as one line of bounded length.
func Brief(err error) string {
	const longest = 500
	text := err.Error()
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "..."
	}
	return strings.Join(strings.Fields(text), " ")
}
