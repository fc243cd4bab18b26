package fleet_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/test/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func example(name string) string {
	return string(must(os.ReadFile(filepath.Join("..", "..", "..", "examples", "fleet", name))))
}

// A fleet is a running hub, and a platform on which meter-2 has never reported.
type fleet struct {
	*testing.T
	hub           *e2e.Node
	url, platform string
}

const readingsADay = 10

func newFleet(t *testing.T) *fleet {
	f := &fleet{T: t, hub: e2e.NewNode(t, example("hub.yaml"))}
	f.hub.Env = []string{"DATABASE_URL="}
	f.hub.WriteFile("hub.yaml", example("hub.yaml"))
	f.hub.WriteFile("enrol", example("enrol"))
	_, f.url = f.hub.Serve()
	platform := sim.New(sim.Config{Devices: []string{"meter-2"}})
	for i := range readingsADay {
		platform.Publish(
			sim.Row{
				Device: "meter-1",
				Time:   time.Now().Truncate(time.Second).Add(-time.Duration(i) * 15 * time.Minute),
			},
		)
	}
	server := httptest.NewServer(platform)
	t.Cleanup(server.Close)
	f.platform = server.URL
	return f
}

func (f *fleet) enrol(name string) *e2e.Node {
	enrol := exec.CommandContext(f.Context(), "sh", "enrol", name)
	enrol.Dir = f.hub.Dir
	gateway := e2e.NewNode(f.T, example("gateway.yaml"))
	gateway.Env = []string{"NODE=" + name, "HUB=" + f.url, "PLATFORM=" + f.platform}
	gateway.WriteFile("token", string(must(enrol.Output())))
	gateway.WriteFile("devices.csv", example("devices.csv"))
	return gateway
}

// awaitSQL waits for a query of the hub's archive to give a text.
func (f *fleet) awaitSQL(query, want string) {
	f.Helper()
	e2e.Eventually(f, query+" gives "+want, func() bool {
		db, err := sqlite3.OpenFlags(filepath.Join(f.hub.Dir, "fleet.sqlite"), sqlite3.OPEN_READWRITE)
		if err != nil {
			return false
		}
		defer db.Close()
		stmt, _, err := db.Prepare(query)
		if err != nil {
			return false
		}
		defer stmt.Close()
		return stmt.Step() && stmt.ColumnText(0) == want
	})
}

func awaitRecord(t testing.TB, n *e2e.Node, collection, id, want string) {
	t.Helper()
	e2e.Eventually(
		t, collection+" "+id+" is "+want,
		func() bool { return strings.TrimSpace(n.Try("", "get", collection, id).Stdout) == want },
	)
}

func TestReadingsGoUpAndOrdersComeDown(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	if !strings.HasPrefix(f.url, "https:") {
		t.Fatalf("the hub listens on %s", f.url)
	}
	one, other := f.enrol("gw-1"), f.enrol("gw-17")
	one.Serve()
	other.Serve()
	f.hub.Run("put", "tariffs", "winter", `{"price":31}`)
	f.hub.Run("put", "setpoints", "gw-17/limit", `{"limitKW":40}`)

	f.awaitSQL(
		`SELECT group_concat(n) FROM (SELECT gateway || ':' || count(*) n FROM readings GROUP BY gateway)`,
		"gw-1:10,gw-17:10",
	)
	f.awaitSQL(
		`SELECT group_concat(data->>'node' || ' ' || (data->>'device') || ' ' || (data->>'state') ORDER BY data->>'node') FROM alerts`,
		"gw-1 meter-2 silent,gw-17 meter-2 silent",
	)
	f.awaitSQL(`SELECT group_concat(id || ' ' || data) FROM acks`, `gw-17/limit {"applied":40}`)
	for _, gateway := range []*e2e.Node{one, other} {
		awaitRecord(t, gateway, "tariffs", "winter", `{"price":31}`)
	}
	if got := one.Run(
		"export", "readings",
	); strings.Contains(got, "gw-17") ||
		one.Try("", "export", "setpoints").Stdout != "" {
		t.Fatal("a gateway holds another's records")
	}
	f.hub.Run("delete", "tariffs", "winter")
	awaitRecord(t, one, "tariffs", "winter", "")
}

func TestAGatewayCannotWriteWhatComesDown(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	gateway := f.enrol("gw-1")
	f.hub.Run("put", "tariffs", "winter", `{"price":31}`)
	gateway.Run("sync")

	const refusal = "read-only on this node"
	gateway.WriteFile("rows.ndjson", `{"id":"winter","data":{"price":1}}`)
	gateway.Fail(refusal, "put", "tariffs", "winter", `{"price":1}`)
	gateway.Fail(refusal, "put", "setpoints", "gw-1/limit", `{}`)
	gateway.Fail(refusal, "delete", "tariffs", "winter")
	gateway.Fail(refusal, "import", "tariffs", "rows.ndjson")
	gateway.WriteFile("rogue.yaml", strings.Replace(example("gateway.yaml"), "flows:\n",
		"flows:\n  rogue: {services: {s: {class: control, writes: tariffs, jq: '{id: \"winter\", data: {}}'}}}\n", 1))
	if result := gateway.Try(
		"", "--config", "rogue.yaml", "flow", "run", "rogue",
	); result.Code == 0 ||
		!strings.Contains(result.String(), refusal) {
		t.Fatalf("a flow's output: %s", result)
	}

	admin := gateway.Run("token", "create", "local", "--admin")
	_, url := gateway.Serve()
	for _, write := range [][3]string{
		{"/tariffs/records/new", `{}`},
		{"/tariffs/transactions", `{"entries":[{"itemId":"new","data":{}}]}`},
		{"/tariffs/transactions", `{"entries":[{"itemId":"new","data":{}}]}`, "respond-async"},
	} {
		if answer := put(
			t, url+write[0], admin, write[1], write[2],
		); !strings.HasPrefix(answer, "403") ||
			!strings.Contains(answer, refusal) {
			t.Errorf("PUT %s: %s", write, answer)
		}
	}
	awaitRecord(t, gateway, "tariffs", "winter", `{"price":31}`)
}

// put returns the status and the body of the answer.
func put(t *testing.T, url, token, body, prefer string) string {
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPut, url, strings.NewReader(body)))
	request.Header = http.Header{
		"Authorization": {"Bearer " + token},
		"Content-Type":  {"application/json"},
		"Prefer":        {prefer},
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return fmt.Sprintf("%d %s", response.StatusCode, must(io.ReadAll(response.Body)))
}
