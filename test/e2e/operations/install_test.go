package operations

import (
	"context"
	"encoding/json"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/testkit/servers"
	"github.com/syncline/syncline/test/e2e"
)

func source(platform string) string {
	return `
sources:
  river:
    url: ` + platform + `/devices/{device}/readings?start={from}&end={to}
    devices: [dam-1, dam-2]
    records: .data[]
    time: .ts
    period: 10m
    since: 2d
`
}

func TestCompletionOffersNames(t *testing.T) {
	t.Parallel()
	n := e2e.NewNode(t, source("http://127.0.0.1:1")+"flows:\n"+flow("copier", ".")+
		"peers: {hub: {url: 'http://127.0.0.1:1', token: x}}\nsinks: {table: {collection: notes, sql: {url: 'sqlite:out.db'}}}\n")
	n.Run("put", "notes", "a", "{}")
	n.Run("token", "create", "gateway", "--admin")
	for typed, want := range map[string]string{
		"get ": "notes", "get x": "", "get notes ": "", "export no": "notes", "restore dir notes ": "notes", "lock --read ": "notes",
		"poll --once ": "river", "devices ": "river", "priority set river dam-1 h": "high",
		"flow run ": "copier", "sink replay ": "table", "sync ": "hub", "sync hub ": "notes",
		"token revoke ": "gateway", "token create g": "", "--data elsewhere get ": "",
	} {
		answer := n.Run(append([]string{"__complete"}, strings.Split(typed, " ")...)...)
		if got := strings.TrimSpace(answer[:strings.LastIndex(answer, ":")]); got != want {
			t.Errorf("after %q: %q, want %q", typed, got, want)
		}
	}
	wantIn(t, n.Run("completion", "bash"), "__complete")
}

func TestVersionAndSchemaNeedNoConfiguration(t *testing.T) {
	t.Parallel()
	n := e2e.NewNode(t, "not: valid")
	wantIn(t, n.Run("version"), "syncline ", "data format")
	if schema := n.Run("schema"); !json.Valid([]byte(schema)) || !strings.Contains(schema, `"max_record"`) {
		t.Errorf("the schema is %.200s", schema)
	}
}

func TestTheServiceUnitIsValid(t *testing.T) {
	t.Parallel()
	analyze := servers.Program(t, "systemd-analyze")
	unit, err := os.ReadFile("../../../packaging/syncline.service")
	must(t, err)
	path := filepath.Join(t.TempDir(), "syncline.service")
	must(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(unit), "/usr/bin/syncline", e2e.Binary)), 0o644))
	for _, args := range [][]string{{"verify"}, {"security", "--offline=true", "--threshold=20"}} {
		if output, err := exec.Command(
			analyze,
			append(args, path)...).CombinedOutput(); err != nil ||
			strings.Contains(string(output), path+":") {
			t.Errorf("%v: %v\n%s", args, err, output)
		}
	}
}

func TestARMv7BackfillsAndSyncs(t *testing.T) {
	t.Parallel()
	qemu, binary := servers.Program(t, "qemu-arm"), filepath.Join(t.TempDir(), "syncline")
	build := exec.Command("go", "build", "-o", binary, "../../../cmd/syncline")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH=arm", "GOARM=7")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	const readings = 2 * 24 * 6
	end := time.Now().Add(-time.Hour).Truncate(10 * time.Minute)
	platform := httptest.NewServer(sim.New(sim.Config{
		Devices: []string{
			"dam-1",
			"dam-2",
		},
		Period: 10 * time.Minute,
		Start:  end.Add(-24 * time.Hour),
		End:    end.Add(-time.Second),
	}))
	defer platform.Close()
	hub, gateway := e2e.NewNode(t, "listen: {tls: true}"), e2e.NewNode(t, source(platform.URL))
	hub.Run("put", "tariffs", "day", `{"price":9007199254740993}`)
	gateway.Env = []string{"SYNCLINE_TOKEN=" + hub.Run("token", "create", "gateway", "--admin")}
	_, url := hub.Serve()

	emulate := func(args ...string) string {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		defer cancel()
		cmd := gateway.Command(ctx, args...)
		cmd.Path, cmd.Args = qemu, append([]string{qemu, binary}, args...)
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v\n%s", args, err, output)
		}
		return string(output)
	}
	wantIn(t, emulate("version"), "linux/arm")
	emulate("poll", "--once")
	emulate("sync", url)
	wantIn(t, emulate("get", "tariffs", "day"), "9007199254740993")
	if got := hub.Run(
		"export", "river",
	); strings.Count(got, `"id"`) != readings ||
		got != gateway.Run("export", "river") {
		t.Errorf("the hub has %d readings, want the gateway's %d", strings.Count(got, `"id"`), readings)
	}
}
