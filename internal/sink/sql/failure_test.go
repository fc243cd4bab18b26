package sql_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/syncline/syncline/internal/sink"
	"github.com/syncline/syncline/internal/sink/sinktest"
	sqlsink "github.com/syncline/syncline/internal/sink/sql"
	"github.com/syncline/syncline/internal/testkit/servers"
)

func TestRefusedRecords(t *testing.T) {
	each(t, allKinds, func(t *testing.T, d *database) {
		d.exec(
			"CREATE TABLE readings (id varchar(20) PRIMARY KEY, v integer NOT NULL UNIQUE, CONSTRAINT positive CHECK (v > 0))",
		)
		r := sinktest.New(t, d.keys(oneNumber))
		r.Put("a", `{"v":1}`, "below", `{"v":-1}`, "empty", `{}`, "twin", `{"v":1}`, "z", `{"v":2}`)
		r.Deliver()
		r.WantAside("below", "positive", "empty", "v", "twin", "")
		d.want("SELECT * FROM readings", "a|1", "z|2")

		r.Put("below", `{"v":3}`, "a", `{"v":4}`)
		r.Deliver()
		r.WantAside("empty", "v", "twin", "")
		_, err := r.Retry(t.Context())
		sinktest.Must(t, err)
		r.Deliver()
		r.WantAside("empty", "v")
		d.want("SELECT * FROM readings", "a|4", "below|3", "twin|1", "z|2")
	})
}

func TestFaultOfTheTableSetsNothingAside(t *testing.T) {
	each(t, allKinds, func(t *testing.T, d *database) {
		r := sinktest.New(t, d.keys(oneNumber))
		r.Put(sinktest.Series("r", 30, `{"v":1}`)...)
		for columns, want := range map[string]string{
			"w integer":                        "has no column v",
			"v integer, site integer NOT NULL": "site",
			"v integer CHECK (v > 5)":          "every record tried is refused",
		} {
			d.exec("CREATE TABLE readings (id varchar(20) PRIMARY KEY, " + columns + ")")
			_ = r.Fail(want)
			r.WantAside()
			sinktest.Equal(t, r.Report().Backlog, 30)
			d.exec("DROP TABLE readings")
		}
		r.Deliver()
		d.want("SELECT count(*) FROM readings", "30")
	})
}

func TestPasswordIsShownNowhere(t *testing.T) {
	each(t, onServers, func(t *testing.T, d *database) {
		address, err := url.Parse(d.url)
		sinktest.Must(t, err)
		address.User = url.UserPassword("nobody_here", "hunter2")
		d.url = address.String()
		r := sinktest.New(t, d.keys(""))
		r.Put("a", `{}`)
		shown := fmt.Sprint(r.Fail("nobody_here"), r.Report())
		r.WantAside()
		for _, wrong := range []string{"u:hunter2%@h/db", "u:1/hunter2@h/db", "u:1?hunter2@h/db", "u:hunter2@h/db?sslmode=wrong&password=hunter2"} {
			_, err := sinktest.Try(t, r.Dir, fmt.Sprintf("sql: {url: '%s://%s'}", d.kind, wrong))
			sinktest.Contains(t, fmt.Sprint(err), "sinks.readings.sql.url")
			shown += err.Error()
		}
		if strings.Contains(shown, "hunter2") {
			t.Fatal(shown)
		}
	})
}

func TestBrokenLinkDeliversEachChangeOnce(t *testing.T) {
	each(t, onServers, func(t *testing.T, d *database) {
		d.audit()
		address, err := url.Parse(d.url)
		sinktest.Must(t, err)
		link := servers.NewProxy(t, address.Host)
		d.url = strings.Replace(d.url, address.Host, link.Addr(), 1)
		r := sinktest.New(t, "batch: 5, "+d.keys("timeout: 2s, "+oneNumber))
		r.Start()
		for i, breakLink := range []func(){link.Cut, link.Stall} {
			r.Put(sinktest.Series(fmt.Sprint("before", i), 100, `{"v":1}`)...)
			r.Await(func(s sink.Status) bool { return s.Backlog < 100 })
			breakLink()
			r.Put(fmt.Sprint("during", i), `{"v":1}`)
			r.Await(sinktest.Failing)
			link.Mend()
			r.Await(sinktest.CaughtUp)
		}
		d.want("SELECT count(*), count(DISTINCT id) FROM audit", "202|202")
	})
}

// The store's copy of the position is behind after a crash between the two commits.
func TestPositionCommitsWithTheRows(t *testing.T) {
	each(t, allKinds, func(t *testing.T, d *database) {
		d.audit()
		r := sinktest.New(t, d.keys(oneNumber))
		r.Deliver()
		rewind := saveState(t, r)
		r.Put("a", `{"v":1}`)
		r.Deliver()
		rewind()
		r.Deliver()
		d.want("SELECT * FROM audit", "a|1")
		sinktest.Equal(t, r.Report().Backlog, 0)
	})
}

func TestLostNoteOfARefusalIsMadeAgain(t *testing.T) {
	each(t, []string{"sqlite"}, func(t *testing.T, d *database) {
		r := sinktest.New(t, d.keys(oneNumber))
		r.Deliver()
		rewind := saveState(t, r)
		r.Put("bad", `{"v":"x"}`)
		r.Deliver()
		_, err := r.Dismiss(t.Context())
		sinktest.Must(t, err)
		rewind()
		r.Deliver()
		r.WantAside("bad", "column v")
	})
}

func saveState(t *testing.T, r *sinktest.Rig) (rewind func()) {
	const collection, cursor = "_sinks", "state/" + sinktest.Name
	saved, err := r.Node.Store.Cursor(t.Context(), collection, cursor)
	sinktest.Must(t, err)
	return func() { sinktest.Must(t, r.Node.Store.SetCursor(t.Context(), collection, cursor, saved)) }
}

func TestFormerHolderCannotCommit(t *testing.T) {
	each(t, allKinds, func(t *testing.T, d *database) {
		r := sinktest.New(t, d.keys(oneNumber))
		table, err := sqlsink.New(r.Spec, r.Node.Config.Sinks[0].Value.SQL, "")
		sinktest.Must(t, err)
		stream := "s" + fmt.Sprint(os.Getpid())
		open := func() sink.Transactional {
			session, err := table.Open(t.Context(), stream)
			sinktest.Must(t, err)
			t.Cleanup(session.Close)
			return session.(sink.Transactional)
		}
		value := func(v string) sink.Batch {
			return sink.Batch{
				Messages: []sink.Message{{ID: "a", Rows: []sink.Row{{[]byte("a"), []byte(v), []byte("1")}}}},
			}
		}
		former := []sink.Transactional{open()}
		if d.kind != "sqlite" {
			// This one is paused with its locks held.
			former = append(former, open())
			sinktest.Must(t, former[1].Send(t.Context(), value("1")))
		}
		holder := open()
		sinktest.Must(t, holder.Send(t.Context(), value("2")))
		sinktest.Must(t, holder.Commit(t.Context(), "new"))
		for _, session := range former {
			if session.Send(t.Context(), value("1")) == nil && session.Commit(t.Context(), "old") == nil {
				t.Fatal("a former holder committed")
			}
			session.Close()
		}
		d.want("SELECT * FROM readings", "a|2")
		sinktest.Equal(t, open().Checkpoint(), "new")
	})
}

func TestNodesShareATableAndRefillIt(t *testing.T) {
	each(t, allKinds, func(t *testing.T, d *database) {
		one, two := sinktest.New(t, d.keys(oneNumber)), sinktest.New(t, d.keys(oneNumber))
		one.Put("one/a", `{"v":1}`)
		two.Put("two/a", `{"v":2}`)
		one.Deliver()
		two.Start()
		two.Await(sinktest.CaughtUp)
		d.want("SELECT * FROM readings", "one/a|1", "two/a|2")

		d.exec("DROP TABLE readings")
		one.Deliver()
		two.Put("two/b", `{"v":3}`)
		two.Await(sinktest.CaughtUp)
		d.want("SELECT * FROM readings", "one/a|1", "two/a|2", "two/b|3")
	})
}

func TestRestoredDatabaseIsRefilled(t *testing.T) {
	each(t, allKinds, func(t *testing.T, d *database) {
		r := sinktest.New(t, d.keys(oneNumber))
		r.Start()
		r.Put("a", `{"v":1}`)
		r.Await(sinktest.CaughtUp)
		d.exec("CREATE TABLE backup AS SELECT * FROM syncline_sinks")
		r.Put("b", `{"v":2}`)
		r.Await(sinktest.CaughtUp)
		d.exec(
			"DELETE FROM readings WHERE id = 'b'", "DELETE FROM syncline_sinks",
			"INSERT INTO syncline_sinks SELECT * FROM backup",
		)
		r.Put("c", `{"v":3}`)
		r.Await(sinktest.CaughtUp)
		d.want("SELECT * FROM readings", "a|1", "b|2", "c|3")
	})
}

func TestRemovedFileIsRefilled(t *testing.T) {
	each(t, []string{"sqlite"}, func(t *testing.T, d *database) {
		r := sinktest.New(t, d.keys(oneNumber))
		r.Start()
		r.Put("a", `{"v":1}`)
		r.Await(sinktest.CaughtUp)
		files, _ := filepath.Glob(strings.TrimPrefix(d.url, "sqlite:") + "*")
		for _, file := range files {
			sinktest.Must(t, os.Remove(file))
		}
		r.Put("b", `{"v":2}`)
		r.Await(sinktest.CaughtUp)
		d.want("SELECT * FROM readings", "a|1", "b|2")
	})
}

// A copy of the data directory is both a restored store and a twin of the original.
func TestCopiedStoreSkipsNothing(t *testing.T) {
	each(t, allKinds, func(t *testing.T, d *database) {
		original, copied := sinktest.New(t, d.keys(oneNumber)), t.TempDir()
		original.Put("a", `{"v":1}`)
		original.Deliver()
		sinktest.Must(t, os.CopyFS(copied, os.DirFS(original.Dir)))
		original.Put("b", `{"v":2}`, "c", `{"v":3}`)
		original.Deliver()

		twin := sinktest.At(t, copied, d.keys(oneNumber))
		twin.Put("x", `{"v":4}`, "y", `{"v":5}`, "z", `{"v":6}`)
		twin.Deliver()
		d.want("SELECT id FROM readings", "a", "b", "c", "x", "y", "z")
		original.Deliver()
		sinktest.Equal(t, original.Report().Delivered, 3)
	})
}

func TestATablesOwnConflictClauseDropsNoRow(t *testing.T) {
	each(t, []string{"sqlite"}, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE readings (id text PRIMARY KEY, v integer UNIQUE ON CONFLICT REPLACE)")
		r := sinktest.New(t, d.keys(oneNumber))
		r.Put("a", `{"v":1}`, "changed", `{"v":2}`)
		r.Deliver()
		r.Put("changed", `{"v":1}`, "new", `{"v":1}`)
		r.Deliver()
		r.WantAside("changed", "UNIQUE", "new", "UNIQUE")
		d.want("SELECT * FROM readings", "a|1", "changed|2")
	})
}
