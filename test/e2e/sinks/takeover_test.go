//go:build unix

package sinks_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/syncline/syncline/internal/sink/sinktest"
	"github.com/syncline/syncline/internal/testkit/servers"
	"github.com/syncline/syncline/test/e2e"
)

// auditedTable logs each row written, and is slow enough to be caught in a transaction.
const auditedTable = `
CREATE TABLE readings (id text PRIMARY KEY, v integer);
CREATE TABLE audit (n serial, id text, v integer);
CREATE FUNCTION log_row() RETURNS trigger LANGUAGE plpgsql AS
'BEGIN INSERT INTO audit (id, v) VALUES (NEW.id, NEW.v); PERFORM pg_sleep(0.005); RETURN NEW; END';
CREATE TRIGGER log_row AFTER INSERT OR UPDATE ON readings FOR EACH ROW EXECUTE FUNCTION log_row();
SELECT 1`

func TestKilledAndPausedNodesDeliverNothingTwice(t *testing.T) {
	const records = 300
	database := servers.Postgres(t)
	query(t, database, auditedTable)
	n := e2e.NewNode(
		t,
		fmt.Sprintf(
			"store: %q\nsinks: {readings: {batch: 10, sql: {url: %q, columns: {v: }}}}", servers.Postgres(t), database,
		),
	)
	write := func(v int) {
		var lines strings.Builder
		for id := range records {
			fmt.Fprintf(&lines, `{"id":"%d","data":{"v":%d}}`+"\n", id, v)
		}
		sinktest.Equal(t, n.Try(lines.String(), "import", "readings", "-").Code, 0)
	}
	started := func(v int) func() bool {
		return func() bool {
			return query(t, database, fmt.Sprint("SELECT count(*) FROM audit WHERE v = ", v)) != "[0]"
		}
	}
	write(1)
	killed, _ := n.Serve()
	e2e.Eventually(t, "the first node delivers", started(1))
	killed.Kill()
	write(2)
	paused, _ := n.Serve()
	e2e.Eventually(t, "the second node delivers", started(2))
	sinktest.Must(t, paused.Cmd.Process.Signal(syscall.SIGSTOP))
	write(3)
	n.Run("sink", "deliver")
	sinktest.Must(t, paused.Cmd.Process.Signal(syscall.SIGCONT))

	n.Run("put", "readings", "0", `{"v":4}`)
	e2e.Eventually(t, "the second node has the sink again", started(4))
	sinktest.Equal(
		t, query(t, database, "SELECT v, count(*) FROM readings GROUP BY v ORDER BY v"),
		fmt.Sprintf("[3 %d]\n[4 1]", records-1),
	)
	sinktest.Equal(
		t, query(t, database, "SELECT a.id FROM audit a JOIN audit b ON a.id = b.id AND a.n < b.n AND a.v >= b.v"), "",
	)
}
