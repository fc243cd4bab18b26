package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/reading"
)

// A sampleReading is a record of about 200 bytes.
type sampleReading struct {
	id   string
	data []byte
}

// sampleRow is what 100 devices report once a minute, in order of time.
func sampleRow(i int) sim.Row {
	return sim.Row{Device: fmt.Sprintf("station-%03d", i%100), Time: time.Date(2026, 1, 1, 0, i/100, 0, 0, time.UTC)}
}

// sampleReadings returns the first sample rows. Ids start with the time, which suits CouchDB best, or else the device.
func sampleReadings(count int, timeFirst bool) []sampleReading {
	readings := make([]sampleReading, count)
	for i := range readings {
		row := sampleRow(i)
		stamp := row.Time.Format(time.RFC3339)
		readings[i] = sampleReading{id: row.Device + "/" + stamp, data: row.AppendJSON(nil)}
		if timeFirst {
			readings[i].id = stamp + "/" + row.Device
		}
	}
	return readings
}

// storedReading gives a sample row as the poller would store it.
func storedReading(i int) sampleReading {
	row := sampleRow(i)
	stamp := row.Time.Format(reading.TimeLayout)
	return sampleReading{
		row.Device + "/" + stamp,
		fmt.Appendf(nil, `{"device":%q,"time":%q,"values":%s}`, row.Device, stamp, row.AppendJSON(nil)),
	}
}

// line is what import reads.
func (r sampleReading) line() string { return fmt.Sprintf(`{"id":%q,"data":%s}`, r.id, r.data) }

const readingsFile = "readings.ndjson"

// writeReadings makes readingsFile in dir, for import.
func writeReadings(dir string, readings []sampleReading) error {
	var lines []byte
	for _, r := range readings {
		lines = fmt.Appendln(lines, r.line())
	}
	return os.WriteFile(filepath.Join(dir, readingsFile), lines, 0o600)
}

func (t *trial) importReadings(dir, collection string, readings []sampleReading) error {
	if err := writeReadings(dir, readings); err != nil {
		return err
	}
	_, err := t.output(dir, "import", collection, readingsFile)
	return err
}
