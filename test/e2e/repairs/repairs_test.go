//go:build unix

package repairs

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	_ "github.com/ncruces/go-sqlite3/driver"

	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/testkit/proc"
	"github.com/syncline/syncline/internal/testkit/servers"
	"github.com/syncline/syncline/test/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// readings is how many each device of the platform has.
const readings = 72

// newPlatform returns a platform and the configuration of a source that polls it, which a test may add keys to.
func newPlatform(t *testing.T) (*sim.Platform, string) {
	platform, now := sim.New(sim.Config{}), time.Now().Truncate(time.Second)
	for _, device := range []string{"a", "b", "c"} {
		for i := range readings {
			at := now.Add(-time.Duration(i)*time.Hour - time.Minute)
			platform.Publish(sim.Row{Device: device, Time: at, Fields: `"m":"level"`})
		}
	}
	server := httptest.NewServer(platform)
	t.Cleanup(server.Close)
	return platform, `
sources:
  river:
    url: "` + server.URL + `/devices/{device}/readings?start={from}&end={to}"
    devices: [a, b, c]
    records: .data[]
    time: .ts
    window: 1d
`
}

func ids(t *testing.T, n *e2e.Node) (all []string) {
	for line := range strings.Lines(n.Run("export", "river")) {
		var record struct{ ID string }
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatal(err)
		}
		all = append(all, record.ID)
	}
	slices.Sort(all)
	return all
}

func status(n *e2e.Node) (s node.Status) {
	n.JSON(&s, "status")
	return s
}

func contains(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Fatalf("want %q in:\n%s", want, text)
	}
}

// mendCommand returns the arguments of the command that a report advises.
func mendCommand(t *testing.T, report string) []string {
	t.Helper()
	contains(t, report, "have an old mapping: key was not set")
	_, command, _ := strings.Cut(report, "mend them with: syncline ")
	command, _, _ = strings.Cut(command, "\n")
	return strings.Fields(command)
}

func reload(t *testing.T, serve *proc.Process) {
	t.Helper()
	if err := serve.Cmd.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
}

func TestRepairsReachPeersAndSinks(t *testing.T) {
	_, config := newPlatform(t)
	hub := e2e.NewNode(t, "sinks: {table: {collection: river, sql: {url: 'sqlite:out.db', table: river}}}")
	edge := e2e.NewNode(t, config)
	edge.Env = []string{"SYNCLINE_TOKEN=" + hub.Run("token", "create", "gw-1", "--allow", "river:rw")}
	_, url := hub.Serve()
	db, err := sql.Open("sqlite3", filepath.Join(hub.Dir, "out.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	spreads := func(count int) {
		t.Helper()
		edge.Run("sync", url)
		want := ids(t, edge)
		if len(want) != count || !slices.Equal(ids(t, hub), want) {
			t.Fatalf("the edge has %d readings and the hub %d, want the same %d", len(want), len(ids(t, hub)), count)
		}
		e2e.Eventually(t, "the table is equal", func() bool {
			var got string
			err := db.QueryRowContext(t.Context(), "SELECT group_concat(id, ' ' ORDER BY id) FROM river").Scan(&got)
			return err == nil && got == strings.Join(want, " ")
		})
	}
	repair := func(want string, args ...string) {
		t.Helper()
		before := ids(t, edge)
		contains(t, edge.Run(append(args, "--dry-run")...), want)
		if !slices.Equal(before, ids(t, edge)) {
			t.Fatalf("a dry run of %q changed readings", args)
		}
		contains(t, edge.Run(args...), want)
	}
	edge.Run("poll", "--once")
	spreads(3 * readings)

	edge.WriteFile("syncline.yaml", config+"    key: .m\n")
	repair("216 readings stored and 216 removed", mendCommand(t, edge.Run("check"))...)
	spreads(3 * readings)
	repair("10 records deleted", "delete", "river", "--device", "a", "--from", "10h")
	repair("72 records deleted", "delete", "river", "--prefix", "b/")
	repair(`72 readings moved from "c" to "d"`, "device", "rename", "river", "c", "d")
	edge.Run("refetch", "river", "--from", "7d")
	edge.Run("poll", "--once")
	spreads(2*readings - 10)
}

func TestAKilledReplaceIsFinishedByRunningItAgain(t *testing.T) {
	platform, config := newPlatform(t)
	n := e2e.NewNode(t, config)
	n.Run("poll", "--once")
	n.WriteFile("syncline.yaml", config+"    key: .m\n    concurrency: 1\n")
	command := mendCommand(t, n.Run("status"))
	var asked atomic.Int32
	platform.SetFault(func(_ http.ResponseWriter, r *http.Request) bool {
		if asked.Add(1) == 7 {
			<-r.Context().Done()
		}
		return false
	})
	replace := n.Start(command...)
	e2e.Eventually(t, "it is part of the way through", func() bool { return asked.Load() == 7 })
	replace.Kill()
	mended := func() int { return strings.Count(strings.Join(ids(t, n), " "), "/level") }
	if all, done := len(ids(t, n)), mended(); all != 3*readings || done == 0 || done == all {
		t.Fatalf("%d of %d readings are mended", done, all)
	}
	n.Run(mendCommand(t, n.Run("status"))...)
	if all, problems := len(ids(t, n)), status(n).Problems; all != 3*readings || mended() != all || len(problems) > 0 {
		t.Fatalf("%d of %d readings are mended: %v", mended(), all, problems)
	}
}

func TestRepairsBesideServe(t *testing.T) {
	for name, store := range map[string]func(*testing.T) string{
		"files":    func(*testing.T) string { return "" },
		"postgres": func(t *testing.T) string { return fmt.Sprintf("store: %q", servers.Postgres(t)) },
	} {
		t.Run(name, func(t *testing.T) {
			_, config := newPlatform(t)
			config = store(t) + strings.Replace(config, "c]", "c, dead]", 1)
			n := e2e.NewNode(t, config)
			serve, _ := n.Serve()
			well := func() bool { return n.Try("", "status", "--check").Code == 0 }
			e2e.Eventually(t, "all is fetched", func() bool { return len(ids(t, n)) == 3*readings && !well() })
			n.Run("device", "retire", "river", "dead")
			e2e.Eventually(t, "the dead device is no problem", well)
			contains(t, n.Run("devices", "river", "--state", "retired"), "dead")

			n.WriteFile("syncline.yaml", config+"    key: .m\n")
			command := mendCommand(t, n.Try("", "status", "--check").Stdout)
			n.Fail("reload it", command...)
			reload(t, serve)
			if _, err := serve.Await("(have an old mapping)"); err != nil {
				t.Fatal(err)
			}
			n.Run("mapping", "river", "--accept")
			e2e.Eventually(t, "accepted readings are no problem", well)
			contains(t, n.Run(command...), "216 readings stored and 216 removed")
			contains(t, n.Run("mapping", "river"), "Every stored reading has the present mapping")
		})
	}
}

func TestMistakesInRepairsAreRefused(t *testing.T) {
	_, config := newPlatform(t)
	n := e2e.NewNode(t, config+
		"  lake: {url: 'https://platform.example/', time: .ts, device: .id, collection: river, prefix: lake/}")
	for command, want := range map[string]string{
		"delete river":                              "give --device or --prefix",
		"delete river --prefix=":                    "would delete every record",
		"delete river a --device a":                 "cannot be combined",
		"delete river a --dry-run":                  "--dry-run needs --device or --prefix",
		"delete river --device a":                   "say whose device it is",
		"delete river --prefix a --from=":           "--from is empty",
		"delete river --prefix a --from 1d --to 2d": "must be after --from",
		"refetch river --from 1d --dry-run":         "--dry-run needs --replace",
		"refetch river --from 1d --to 2d --replace": "must not be after",
		"refetch river typo --from 1d --replace":    "no device that matches",
		"device rename river typo b":                `no device "typo"`,
		"device rename river a a":                   "must differ",
		"device retire river typo":                  `no device "typo"`,
	} {
		n.Fail(want, strings.Fields(command)...)
	}
}
