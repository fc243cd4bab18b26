package simulate

import (
	"encoding/csv"
	"io"
	"regexp"
	"time"

	"github.com/syncline/syncline/internal/source/poll/schedule"
)

// formula matches the names that a spreadsheet would run. Every other name, a
// phone number too, stays as it is, so that the log can be joined with the trace.
var formula = regexp.MustCompile(`^(=|[-+@].*[(|!])`)

// Log writes queries as CSV, with a row for each device of a query.
type Log struct{ rows *csv.Writer }

// NewLog starts a log. Errors of writing show in Write or Flush.
func NewLog(to io.Writer) *Log {
	log := &Log{csv.NewWriter(to)}
	_ = log.rows.Write([]string{"device", "at", "from", "to"}) // Buffered; Flush reports it.
	return log
}

// Write serves as Options.OnQuery.
func (l *Log) Write(at time.Time, q *schedule.Query) error {
	from, to := q.Requested()
	row := []string{"", at.UTC().Format(time.RFC3339Nano), from.Format(time.RFC3339Nano), to.Format(time.RFC3339Nano)}
	for _, device := range q.Devices {
		row[0] = device
		if formula.MatchString(device) {
			row[0] = "'" + device
		}
		if err := l.rows.Write(row); err != nil {
			return err
		}
	}
	return nil
}

// Flush writes what is buffered.
func (l *Log) Flush() error {
	l.rows.Flush()
	return l.rows.Error()
}
