package schedule

import (
	"math"
	"time"

	"github.com/syncline/syncline/internal/source/poll/grid"
	"github.com/syncline/syncline/internal/source/poll/policy"
)

// Lane tells a query for the newest readings from one for older ones.
type Lane string

// The lanes. When both are due, Live goes first.
const (
	Live    Lane = "live"
	History Lane = "history"
)

// Query asks for the readings of some devices that were measured from From to
// To, inclusive.
type Query struct {
	Devices  []string
	From, To time.Time
	Lane     Lane
	// Why is the reason for the query, in a few words.
	Why string
	// Failures counts the queries in a row that have failed for its first device.
	Failures int
	// Grid is that of the device with the longest period.
	Grid grid.Grid
	// Resumes is set if the window only goes on from the last live query, so that
	// whatever its reply lacks, a later query will ask for again.
	Resumes bool

	at      float64
	window  span
	members []*device
	// before holds the members' states from before Answer, to roll back to.
	before []state
}

// Requested returns the window that is sent for the query, with its margins.
func (q *Query) Requested() (from, to time.Time) {
	to = q.To.Add(q.Grid.Margin())
	if now := instant(q.at); to.After(now) {
		to = now
	}
	return q.Grid.Start(q.From, q.Resumes).UTC(), to
}

// Reply is what a query returned, over all its pages.
type Reply struct {
	// Times holds when each row was measured, in Unix milliseconds, by the device
	// of the reading and in any order. Repeats and times outside the window do no
	// harm. Answer does not keep the slices.
	Times map[string][]int64
	// Missing holds the ranges that could not be shown to be whole, by the device asked for.
	Missing map[string][]Missing
}

// State is what to store for a device, together with the readings that led to it.
type State struct {
	Device string
	Data   []byte
	// Essential is false if losing this state would only repeat a query, so
	// that it may be stored later.
	Essential bool
}

func seconds(t time.Time) float64 {
	return float64(t.UnixMilli()) / 1000
}

// instant returns the zero time for policy.Never.
func instant(seconds float64) time.Time {
	if seconds == policy.Never {
		return time.Time{}
	}
	return time.UnixMilli(int64(math.Round(seconds * 1000))).UTC()
}

func duration(seconds float64) time.Duration {
	return time.Duration(math.Round(seconds*1000)) * time.Millisecond
}

// onTick rounds a time to what the clock can show, so that it compares exactly.
func onTick(seconds float64) float64 {
	return math.Round(seconds*1000) / 1000
}
