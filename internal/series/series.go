// Package series reduces a device's stored readings to what a plot needs.
package series

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/store"
)

const (
	// MaxReadings is the most that one request goes through.
	MaxReadings = 500_000
	maxGaps     = 500
	// gapSteps is how many usual steps between two readings make a gap.
	gapSteps = 1.75
)

// A Request names a field of one device over a span of time.
type Request struct {
	// Prefix is what the source puts before every id.
	Prefix, Device string
	// Field is one of Series.Fields. If empty, the first is taken.
	Field    string
	From, To time.Time
	// Points is the most to return; at least 2.
	Points int
}

// A Point is a time in Unix milliseconds, and a value.
type Point [2]float64

// A Gap is the times, in Unix milliseconds, of two readings that are unusually far apart.
type Gap [2]int64

// A Series is one field's course.
type Series struct {
	// Fields names the numbers in the readings.
	Fields []string `json:"fields"`
	Field  string   `json:"field"`
	// Readings counts those that have the field. Points holds them all or else,
	// so that no peak is lost, the lowest and the highest of each slice of time.
	Readings int     `json:"readings"`
	Points   []Point `json:"points"`
	// Gaps holds the longest, in order of time, and GapCount counts all.
	Gaps     []Gap `json:"gaps"`
	GapCount int   `json:"gapCount"`
	// Last is the data of the last reading gone through.
	Last json.RawMessage `json:"last,omitempty"`
	// CutAt is where the series ends early, for MaxReadings.
	CutAt time.Time `json:"cutAt,omitzero"`
}

// Read answers a request from a source's collection.
func Read(snap *store.Snapshot, r Request) (*Series, error) {
	s := &Series{Field: r.Field}
	var names fieldNames
	var points []Point
	var seen int
	for entry, err := range snap.Scan(store.Range{
		From: string(reading.AppendInstant([]byte(r.Prefix), r.Device, r.From)),
		To:   string(reading.AppendInstant([]byte(r.Prefix), r.Device, r.To.Add(time.Millisecond))),
	}) {
		if err != nil {
			return nil, err
		}
		id := entry.ID[len(r.Prefix):]
		_, at, isReading := reading.SplitID(id)
		if !isReading || !entry.Live() {
			continue
		}
		seen++
		if seen > MaxReadings {
			s.CutAt = at
			break
		}
		s.Last = json.RawMessage(entry.Data())
		eachNumber(id, entry.Data(), func(name []byte, value float64) {
			names.add(name)
			if s.Field == "" && !isLabel(name) {
				s.Field = string(name)
			}
			if string(name) == s.Field {
				points = append(points, Point{float64(at.UnixMilli()), value})
			}
		})
	}
	s.Fields, s.Readings, s.Points = append([]string{}, names.list...), len(points), thin(points, r.Points)
	s.Gaps, s.GapCount = findGaps(points)
	return s, nil
}

func thin(points []Point, most int) []Point {
	if len(points) <= most {
		return append([]Point{}, points...)
	}
	byValue := func(a, b Point) int { return cmp.Compare(a[1], b[1]) }
	first, last := points[0][0], points[len(points)-1][0]
	slice := func(p Point) int { return int((p[0] - first) / (last - first + 1) * float64(most/2)) }
	thinned := make([]Point, 0, most)
	for len(points) > 0 {
		end := 1
		for end < len(points) && slice(points[end]) == slice(points[0]) {
			end++
		}
		low, high := slices.MinFunc(points[:end], byValue), slices.MaxFunc(points[:end], byValue)
		if low[0] > high[0] {
			low, high = high, low
		}
		thinned, points = append(thinned, low, high), points[end:]
	}
	return slices.Compact(thinned)
}

// findGaps measures gaps against the median step.
func findGaps(points []Point) (longest []Gap, count int) {
	var steps []float64
	for i := 1; i < len(points); i++ {
		if step := points[i][0] - points[i-1][0]; step > 0 {
			steps = append(steps, step)
		}
	}
	gaps := []Gap{}
	if len(steps) == 0 {
		return gaps, 0
	}
	slices.Sort(steps)
	usual := steps[(len(steps)-1)/2]
	for i := 1; i < len(points); i++ {
		if from, to := points[i-1][0], points[i][0]; to-from > gapSteps*usual {
			gaps = append(gaps, Gap{int64(from), int64(to)})
		}
	}
	slices.SortFunc(gaps, func(a, b Gap) int { return cmp.Compare(b[1]-b[0], a[1]-a[0]) })
	longest = gaps[:min(len(gaps), maxGaps)]
	slices.SortFunc(longest, func(a, b Gap) int { return cmp.Compare(a[0], b[0]) })
	return longest, len(gaps)
}

// Devices lists up to limit devices that have readings under a prefix, with one seek for each.
func Devices(snap *store.Snapshot, prefix string, limit int) ([]string, error) {
	devices, ids := []string{}, store.Range{Prefix: prefix}
	for more := true; more && len(devices) < limit; {
		more = false
		for entry, err := range snap.Scan(ids) {
			if err != nil {
				return nil, err
			}
			device, _, isReading := reading.ParseID(entry.ID[len(prefix):])
			series := reading.Series(prefix, device)
			if isReading && (store.Range{Prefix: series}).Contains(entry.ID) {
				// "0" is the byte after the "/" that ends a device.
				devices, ids.From, more = append(devices, device), series[:len(series)-1]+"0", true
				break
			}
		}
	}
	return devices, nil
}
