package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/syncline/syncline/internal/testkit/servers"
)

func init() { register("postgres", benchPostgres) }

// newSchema returns the URL of an empty schema that lasts as long as the
// benchmark. It returns no URL, and says so, if PostgreSQL is absent.
func (t *trial) newSchema() (string, error) {
	server := os.Getenv("SYNCLINE_TEST_POSTGRES")
	if server == "" {
		fmt.Println("PostgreSQL is absent; name a server in SYNCLINE_TEST_POSTGRES")
		return "", nil
	}
	url, drop, err := servers.NewSchema(server)
	if err != nil {
		return "", err
	}
	t.cleanups = append(t.cleanups, drop)
	return url, nil
}

// benchPostgres sets import into the PostgreSQL store beside one COPY of the
// same ids and data into a table with a primary key.
func benchPostgres(t *trial) error {
	database, err := t.newSchema()
	if database == "" {
		return err
	}
	readings := sampleReadings(t.scaled(300_000), false)
	var rows []byte
	for _, r := range readings {
		rows = fmt.Appendf(rows, "%s\t%s\n", r.id, r.data)
	}
	dir, err := t.newDir(fmt.Sprintf("store: %q", database))
	if err != nil {
		return err
	}
	if err := writeReadings(dir, readings); err != nil {
		return err
	}
	ours, err := measure(t.syncline(dir, "import", "readings", readingsFile))
	if err != nil {
		return err
	}
	if exported, err := t.output(
		dir, "export", "readings",
	); err != nil ||
		strings.Count(exported, "\n")+1 != len(readings) {
		return errors.Join(err, errors.New("the store does not hold every reading"))
	}
	theirs, err := plainCopy(database, `id text COLLATE "C" PRIMARY KEY, data text`, rows, len(readings))
	if err != nil {
		return err
	}
	note("Syncline import", "%.0f records/s (%s)", ours.rate(len(readings)), ours)
	note("COPY", "%.0f rows/s", theirs.rate(len(readings)))
	atLeast("ingest into PostgreSQL, against COPY", theirs.wall.Seconds()/ours.wall.Seconds(), 0.33, "x")
	return nil
}

// plainCopy times one COPY of rows, in its text format, into a new table.
func plainCopy(database, columns string, rows []byte, count int) (cost, error) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, database)
	if err != nil {
		return cost{}, err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, `CREATE TABLE plain (`+columns+`)`); err != nil {
		return cost{}, err
	}
	began := time.Now()
	tag, err := conn.PgConn().CopyFrom(ctx, bytes.NewReader(rows), `COPY plain FROM STDIN`)
	if err == nil && tag.RowsAffected() != int64(count) {
		err = fmt.Errorf("COPY stored %d rows of %d", tag.RowsAffected(), count)
	}
	return cost{wall: time.Since(began)}, err
}
