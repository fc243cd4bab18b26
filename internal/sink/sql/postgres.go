package sql

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/sink"
)

var postgresDialect = dialect{
	quoteMark: `"`, numbered: true, timeLayout: time.RFC3339Nano, lockRow: " FOR UPDATE",
	types: map[config.ColumnType]string{
		config.TextColumn:    "text",
		config.IntegerColumn: "bigint",
		config.FloatColumn:   "double precision",
		config.DecimalColumn: "numeric",
		config.BooleanColumn: "boolean",
		config.TimeColumn:    "timestamptz",
		config.JSONColumn:    "jsonb",
	},
}

// postgresBegin marks the transaction with a lock that names its stream. It
// keeps no state in the session, so a pooler may stand in between. The planner
// is kept to the index, which it would pass over in a table that was just empty.
const postgresBegin = `BEGIN ISOLATION LEVEL READ COMMITTED;
SET CONSTRAINTS ALL IMMEDIATE;
SET LOCAL enable_seqscan = off; SET LOCAL jit = off; SET LOCAL plan_cache_mode = force_generic_plan;
SELECT pg_advisory_xact_lock_shared(%d, %d)`

const postgresEvict = `SELECT pg_terminate_backend(pid) FROM pg_locks
WHERE locktype = 'advisory' AND classid = %d AND objid = %d AND objsubid = 2
AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`

// pipelined is how many statements are sent before their results are read.
const pipelined = 2000

type postgres struct{ address *url.URL }

func newPostgres(address *url.URL) (database, error) {
	p := postgres{address}
	_, err := p.config()
	return p, err
}

func (p postgres) String() string { return "postgres://" + p.address.Host + p.address.Path }

// config is read for each connection, since certificates and passwords in files change.
func (p postgres) config() (*pgconn.Config, error) {
	cfg, err := pgconn.ParseConfig(p.address.String())
	if parse, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		parse.ConnString = p.String()
	}
	if err != nil {
		return nil, err
	}
	cfg.RuntimeParams["client_encoding"] = "UTF8"
	// This zone is that of times in a column without one.
	cfg.RuntimeParams["timezone"] = "UTC"
	if cfg.RuntimeParams["application_name"] == "" {
		cfg.RuntimeParams["application_name"] = "syncline"
	}
	return cfg, nil
}

func (p postgres) connect(ctx context.Context, stream string) (conn, error) {
	cfg, err := p.config()
	if err != nil {
		return nil, err
	}
	pg, err := pgconn.ConnectConfig(ctx, cfg)
	if err != nil {
		return nil, err
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(stream)) // a hash takes all that it is given
	high, low := hash.Sum64()>>33, hash.Sum64()&(1<<31-1)
	c := &postgresConn{pg: pg, beginning: fmt.Sprintf(postgresBegin, high, low)}
	// Without the right to evict, the session waits for the other's lock instead.
	_ = c.exec(ctx, fmt.Sprintf(postgresEvict, high, low))
	return c, nil
}

type postgresConn struct {
	pg        *pgconn.PgConn
	beginning string
	buffer    []byte
}

func (c *postgresConn) begin(ctx context.Context) error { return c.exec(ctx, c.beginning) }

func (c *postgresConn) exec(ctx context.Context, statement string) error {
	return c.pg.Exec(ctx, statement).Close()
}

func (c *postgresConn) query(ctx context.Context, statement string, args ...string) ([][]string, error) {
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = []byte(arg)
	}
	var rows [][]string
	result := c.pg.ExecParams(ctx, statement, values, nil, nil, nil)
	for result.NextRow() {
		row := make([]string, len(result.Values()))
		for i, value := range result.Values() {
			row[i] = string(value)
		}
		rows = append(rows, row)
	}
	_, err := result.Close()
	return rows, err
}

var arrayEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// queryIn sends the ids as one array in text, which the server reads as the column's type.
func (c *postgresConn) queryIn(ctx context.Context, statement string, ids []string) ([][]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	escaped := make([]string, len(ids))
	for i, id := range ids {
		escaped[i] = arrayEscaper.Replace(id)
	}
	return c.query(ctx, statement+" = ANY ($1)", `{"`+strings.Join(escaped, `","`)+`"}`)
}

func (c *postgresConn) each(ctx context.Context, statement string, parameters []column, rows []sink.Row) error {
	if len(rows) == 1 {
		return c.pg.ExecParams(ctx, statement, rows[0][:len(parameters)], nil, nil, nil).Read().Err
	}
	if _, err := c.pg.Prepare(ctx, "", statement, nil); err != nil {
		return err
	}
	for chunk := range slices.Chunk(rows, pipelined) {
		batch := &pgconn.Batch{}
		for _, row := range chunk {
			batch.ExecPrepared("", row[:len(parameters)], nil, nil)
		}
		if err := c.pg.ExecBatch(ctx, batch).Close(); err != nil {
			return err
		}
	}
	return nil
}

func (c *postgresConn) insert(ctx context.Context, table tableName, columns []column, rows []sink.Row) error {
	text := c.buffer[:0]
	for _, row := range rows {
		for _, field := range row[:len(columns)] {
			text = append(appendCopyField(text, field), '\t')
		}
		text[len(text)-1] = '\n'
	}
	// The buffer is kept only while batches are large.
	c.buffer = nil
	if len(rows) > pipelined {
		c.buffer = text
	}
	_, err := c.pg.CopyFrom(ctx, bytes.NewReader(text), "COPY "+postgresDialect.into(table, columns)+" FROM STDIN")
	return err
}

// appendCopyField writes a value in the text format of COPY.
func appendCopyField(text, field []byte) []byte {
	const special, escapes = "\\\t\n\r", `\tnr`
	if field == nil {
		return append(text, `\N`...)
	}
	for {
		at := bytes.IndexAny(field, special)
		if at < 0 {
			return append(text, field...)
		}
		text = append(append(text, field[:at]...), '\\', escapes[strings.IndexByte(special, field[at])])
		field = field[at+1:]
	}
}

func (c *postgresConn) columnsOf(ctx context.Context, table tableName) ([]string, error) {
	const columns = `SELECT attname FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped`
	return firstOfEach(c.query(ctx, columns, postgresDialect.table(table)))
}

func (c *postgresConn) create(ctx context.Context, table definition) error {
	d := &postgresDialect
	statements := d.createTable(table, `text COLLATE "C"`) + ")"
	if len(table.index) > 0 {
		statements += "; CREATE INDEX ON " + d.table(table.name) + " (" + d.list(table.index) + ")"
	}
	return c.exec(ctx, statements)
}

func (c *postgresConn) blamesRows(err error, mapped func(string) bool) bool {
	const (
		dataException, integrityViolation = "22", "23"
		notNull, tooLarge, raised         = "23502", "54000", "P0001"
	)
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || failure.Code == notNull && !mapped(failure.ColumnName) {
		return false
	}
	return strings.HasPrefix(failure.Code, dataException) || strings.HasPrefix(failure.Code, integrityViolation) ||
		failure.Code == tooLarge || failure.Code == raised
}

func (c *postgresConn) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.pg.Close(ctx) // the socket is closed whatever it reports
}
