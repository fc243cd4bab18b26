package main

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/tidwall/gjson"
)

func init() { register("sink", benchSink) }

const sinkConfig = `
sinks:
  readings:
    sql:
      url: %q
      columns:
        device: .station
        time: {value: .ts, type: time}
        level: {type: float}
        flow: {type: float}
      index: [device, time]
`

// benchSink sets the SQL sink beside one COPY of the same rows, already
// mapped, into a table with the same columns and indexes.
func benchSink(t *trial) error {
	database, err := t.newSchema()
	if database == "" {
		return err
	}
	readings := sampleReadings(t.scaled(300_000), false)
	var rows []byte
	for _, r := range readings {
		fields := gjson.GetManyBytes(r.data, "station", "ts", "level", "flow")
		rows = fmt.Appendf(
			rows, "%s\t%s\t%s\t%s\t%s\n", r.id, fields[0].Str, fields[1].Str, fields[2].Raw, fields[3].Raw,
		)
	}
	dir, err := t.newDir(fmt.Sprintf(sinkConfig, database))
	if err != nil {
		return err
	}
	if err := t.importReadings(dir, "readings", readings); err != nil {
		return err
	}
	ours, err := measure(t.syncline(dir, "sink", "deliver"))
	if err != nil {
		return err
	}
	theirs, err := plainCopy(database, "LIKE readings INCLUDING ALL", rows, len(readings))
	if err != nil {
		return err
	}
	replay, err := measure(t.syncline(dir, "sink", "replay", "readings"))
	if err != nil {
		return err
	}
	if err := checkSameRows(database); err != nil {
		return err
	}
	note("Syncline sink deliver", "%.0f rows/s (%s)", ours.rate(len(readings)), ours)
	note("Syncline sink replay, updating every row", "%.0f rows/s (%s)", replay.rate(len(readings)), replay)
	note("COPY", "%.0f rows/s", theirs.rate(len(readings)))
	atLeast("the SQL sink, against COPY", theirs.wall.Seconds()/ours.wall.Seconds(), 0.5, "x")
	return nil
}

func checkSameRows(database string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, database)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	var differing int
	err = conn.QueryRow(
		ctx, `SELECT count(*) FROM readings a FULL JOIN plain b USING (id) WHERE a::text IS DISTINCT FROM b::text`,
	).Scan(&differing)
	if err == nil && differing > 0 {
		err = fmt.Errorf("%d rows differ from those that COPY stored", differing)
	}
	return err
}
