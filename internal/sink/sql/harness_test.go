package sql_test

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/ncruces/go-sqlite3/driver"

	"github.com/syncline/syncline/internal/sink/sinktest"
	"github.com/syncline/syncline/internal/testkit/servers"
)

// database is an empty database of one kind, and a connection of the test's own.
type database struct {
	kind, url string
	db        *sql.DB
	t         *testing.T
}

var (
	onServers = []string{"postgres", "mysql"}
	allKinds  = []string{"postgres", "mysql", "sqlite"}
)

func each(t *testing.T, kinds []string, test func(*testing.T, *database)) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) { test(t, newDatabase(t, kind)) })
	}
}

func newDatabase(t *testing.T, kind string) *database {
	d := &database{kind: kind, t: t}
	switch kind {
	case "postgres":
		d.url = servers.Postgres(t)
		d.open("pgx", d.url)
	case "mysql":
		address, err := url.Parse(servers.URL(t, "SYNCLINE_TEST_MYSQL"))
		sinktest.Must(t, err)
		password, _ := address.User.Password()
		server := fmt.Sprintf("%s:%s@tcp(%s)/", address.User.Username(), password, address.Host)
		address.Path = "syncline_" + strings.ToLower(rand.Text())
		admin := &database{t: t}
		admin.open("mysql", server)
		admin.exec("CREATE DATABASE " + address.Path)
		t.Cleanup(func() { admin.exec("DROP DATABASE " + address.Path) })
		d.url = address.String()
		d.open("mysql", server+address.Path+"?sql_mode='ANSI_QUOTES,STRICT_ALL_TABLES'")
	default:
		path := filepath.Join(t.TempDir(), "out.db")
		d.url = "sqlite:" + path
		d.open("sqlite3", path)
	}
	return d
}

func (d *database) open(driver, source string) {
	var err error
	d.db, err = sql.Open(driver, source)
	sinktest.Must(d.t, err)
	d.t.Cleanup(func() { sinktest.Must(d.t, d.db.Close()) })
}

// keys returns a sink's keys, given those under sql besides the URL.
func (d *database) keys(more string) string { return fmt.Sprintf("sql: {url: %q, %s}", d.url, more) }

// pick chooses by the kind of database.
func (d *database) pick(postgres, mysql, sqlite string) string {
	return []string{postgres, mysql, sqlite}[slices.Index(allKinds, d.kind)]
}

func (d *database) exec(statements ...string) {
	d.t.Helper()
	for _, statement := range statements {
		_, err := d.db.Exec(statement)
		sinktest.Must(d.t, err)
	}
}

// rows returns a query's rows in byte order, each with | between its fields.
func (d *database) rows(query string) (rows []string) {
	d.t.Helper()
	result, err := d.db.Query(query)
	sinktest.Must(d.t, err)
	defer result.Close()
	names, err := result.Columns()
	sinktest.Must(d.t, err)
	for result.Next() {
		values, into, fields := make([]sql.NullString, len(names)), make([]any, len(names)), make([]string, len(names))
		for i := range values {
			into[i] = &values[i]
		}
		sinktest.Must(d.t, result.Scan(into...))
		for i, value := range values {
			fields[i] = value.String
			if !value.Valid {
				fields[i] = "<null>"
			}
		}
		rows = append(rows, strings.Join(fields, "|"))
	}
	sinktest.Must(d.t, result.Err())
	slices.Sort(rows)
	return rows
}

func (d *database) want(query string, rows ...string) {
	d.t.Helper()
	sinktest.Equal(d.t, d.rows(query), slices.Sorted(slices.Values(rows)))
}

// audit makes the table readings, and a table that logs every row written to it.
func (d *database) audit() {
	d.exec(
		"CREATE TABLE readings (id varchar(100) PRIMARY KEY, v integer)",
		"CREATE TABLE audit (id varchar(100), v integer)",
	)
	const log = "INSERT INTO audit VALUES (NEW.id, NEW.v)"
	if d.kind == "postgres" {
		d.exec("CREATE FUNCTION log_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN " + log + "; RETURN NEW; END'")
	}
	for _, event := range []string{"INSERT", "UPDATE"} {
		d.exec(
			fmt.Sprintf(
				"CREATE TRIGGER on_%s AFTER %[1]s ON readings FOR EACH ROW %s", event,
				d.pick("EXECUTE FUNCTION log_row()", log, "BEGIN "+log+"; END"),
			),
		)
	}
}

// oneNumber maps the field v.
const oneNumber = "columns: {v: {type: integer}}"
