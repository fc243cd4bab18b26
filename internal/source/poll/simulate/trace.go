package simulate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/format/csv"
	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/store"
)

// MaxReadings is the size of the largest trace, which is kept in memory.
const MaxReadings = 20_000_000

// Reading is when a reading was measured and when the platform first showed it,
// in Unix milliseconds.
type Reading struct {
	Measured, Available int64
}

// Trace holds the readings of each device, in any order.
type Trace map[string][]Reading

// Readings counts the readings of all devices.
func (t Trace) Readings() (n int) {
	for _, readings := range t {
		n += len(readings)
	}
	return n
}

// collector builds a trace within MaxReadings.
type collector struct {
	trace    Trace
	readings int
}

func (c *collector) add(device string, measured, available time.Time) error {
	c.readings++
	if c.readings > MaxReadings {
		return fmt.Errorf("the trace has more than the limit of %d readings", MaxReadings)
	}
	// Rounding up keeps a query from seeing a reading before it is there.
	c.trace[device] = append(
		c.trace[device], Reading{measured.UnixMilli(), available.Add(time.Millisecond - 1).UnixMilli()},
	)
	return nil
}

// ReadTrace reads CSV with the columns device, measured_at and available_at.
// Times that name no zone are in the given one, and refused if it is nil.
func ReadTrace(file io.Reader, zone *time.Location) (Trace, error) {
	names := []string{"device", "measured_at", "available_at"}
	rows, err := csv.NewReader(file, csv.Options{Expect: names})
	if err != nil {
		return nil, err
	}
	var columns [3]int
	for i, name := range names {
		columns[i], err = rows.Require(name)
		if err != nil {
			return nil, err
		}
	}
	c := collector{trace: Trace{}}
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		var times [2]time.Time
		for i, column := range columns[1:] {
			times[i], err = (timetext.Parser{Zone: zone}).Parse(row[column])
			if err != nil {
				return nil, fmt.Errorf("line %d: %s: %w", rows.Line(), names[i+1], err)
			}
		}
		device := row[columns[0]]
		if device == "" {
			return nil, fmt.Errorf("line %d: the device is empty", rows.Line())
		}
		if err := c.add(device, times[0], times[1]); err != nil {
			return nil, err
		}
	}
	if c.readings == 0 {
		return nil, errors.New("the trace has no readings")
	}
	return c.trace, nil
}

// FromCollection makes a trace of a collection's readings. When the platform
// showed one is not stored, so the time at which it was polled stands in; or,
// if delay is not nil, that long after it was measured.
func FromCollection(ctx context.Context, data *store.Store, collection string, delay *time.Duration) (Trace, error) {
	c := collector{trace: Trace{}}
	err := data.View(ctx, collection, func(snapshot *store.Snapshot) error {
		for entry, err := range snapshot.Scan(store.Range{}) {
			if err != nil {
				return err
			}
			var reading struct {
				Device string    `json:"device"`
				Time   time.Time `json:"time"`
			}
			if json.Unmarshal(entry.Data(), &reading) != nil || reading.Time.IsZero() {
				continue // A tombstone, or a record that is no reading.
			}
			available := entry.UpdatedAt()
			if delay != nil {
				available = reading.Time.Add(*delay)
			}
			if err := c.add(cmp.Or(reading.Device, collection), reading.Time, available); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && c.readings == 0 {
		err = fmt.Errorf("collection %q holds no readings", collection)
	}
	return c.trace, err
}

// medianPeriod returns zero if the readings give none.
func medianPeriod(readings []Reading) time.Duration {
	times := make([]int64, len(readings))
	for i, r := range readings {
		times[i] = r.Measured
	}
	slices.Sort(times)
	times = slices.Compact(times)
	var intervals []time.Duration
	for i := 1; i < len(times); i++ {
		intervals = append(intervals, time.Duration(times[i]-times[i-1])*time.Millisecond)
	}
	return median(intervals)
}

// median sorts the values, and returns zero if there are none.
func median(values []time.Duration) time.Duration {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
}
