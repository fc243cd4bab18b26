package web

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/source/device"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/storetest"
	"github.com/syncline/syncline/internal/testkit/proc"
	"github.com/syncline/syncline/test/e2e"
)

// hostile is a name that would do harm as markup, in an address or in a line of text.
const hostile = `<img src=x onerror="window.hit=1">&a=/%2F#?'` + "\u202e"

const loginLink = `(http\S+#login=\w+)`

const siteConfig = `
node: gauge-house
sources:
  river:
    url: $PLATFORM/devices/{device}/readings?start={from}&end={to}
    devices: $DEVICES
    records: .data[]
    time: .ts
    period: 10m
    since: 2d
    collection: readings
flows:
  flood-watch:
    deadline: 1m
    services:
      levels: {class: collect, reads: [readings], jq: '{id: .data.device, data: {level: .data.values.level}}'}
      limits: {class: collect, reads: [settings], jq: '{id, data}'}
      rise: {class: analyze, after: [levels], jq: '{id, data}'}
      warn: {class: control, after: [rise, limits], jq: '{id, data}'}
peers:
  hub: {url: $HUB, token: $TOKEN, collections: {readings: push}}
sinks:
  alarms:
    collection: settings
    http: {url: $HOOK}
`

// A site is a running node with one of everything, and something wrong with most.
type site struct {
	*e2e.Node
	serve     *proc.Process
	url, link string
	// refusing makes the sink's destination reject records.
	refusing atomic.Bool
}

func newSite(t *testing.T) *site {
	s, hub := &site{}, e2e.NewNode(t, "")
	s.refusing.Store(true)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); s.refusing.Load() && strings.Contains(string(body), "gate") {
			http.Error(w, "<b>no such gate</b>", http.StatusUnprocessableEntity)
		}
	}))
	t.Cleanup(hook.Close)
	_, hubURL := hub.Serve()
	devices, err := json.Marshal([]string{"dam", "weir", "ford", "mill", "never", "broken", hostile})
	must(t, err)
	s.Node = e2e.NewNode(
		t,
		strings.NewReplacer(
			"$PLATFORM", startRiver(t), "$DEVICES", string(devices), "$HOOK", hook.URL, "$HUB", hubURL, "$TOKEN",
			hub.Run("token", "create", "gauge-house", "--allow", "readings:rw"),
		).Replace(siteConfig),
	)
	s.Run("token", "create", "outpost", "--allow", "settings:r")
	s.Run("put", "settings", "gate", `{"open":true}`)
	s.Run("put", "settings", "pump", `{"on":true}`)
	s.quarrel(t, hostile, `{"site":"weir","serial":9007199254740993}`, `{"site":"weir","serial":9007199254740992}`)

	s.serve, s.url = s.Serve()
	s.link, err = s.serve.Await(loginLink)
	must(t, err)
	e2e.Eventually(t, "the node has met all its troubles", func() bool {
		var status node.Status
		s.JSON(&status, "status")
		river := status.Sources[0]
		return river.States[device.Online] == 3 && river.States[device.Silent] == 2 && river.Failing == 1 &&
			river.Aside == 1 &&
			status.Sinks[0].SetAside == 1
	})
	return s
}

// startRiver serves devices that report every ten minutes, until each has its own age.
func startRiver(t *testing.T) (url string) {
	const period = 10 * time.Minute
	platform, now := sim.New(sim.Config{Devices: []string{"never", "broken"}}), time.Now().Truncate(time.Second)
	for device, age := range map[string]time.Duration{"dam": 0, "weir": time.Minute, hostile: 0, "ford": 2 * period, "mill": 30 * period} {
		for i := range 130 {
			if i < 40 || i > 52 {
				platform.Publish(sim.Row{Device: device, Time: now.Add(-age - time.Duration(i)*period)})
			}
		}
	}
	// A second member of the same name gives the row a time that is none.
	platform.Publish(
		sim.Row{Device: "weir", Time: now.Add(-5 * time.Minute), Fields: `"ts":"<script>window.hit=1</script>"`},
	)
	platform.SetFault(func(w http.ResponseWriter, r *http.Request) bool {
		broken := strings.Contains(r.URL.Path, "/broken/")
		if broken {
			http.Error(w, "<i>unknown station</i>", http.StatusNotFound)
		}
		return broken
	})
	server := httptest.NewServer(platform)
	t.Cleanup(server.Close)
	return server.URL
}

// quarrel puts a record of settings in conflict.
func (s *site) quarrel(t *testing.T, id, shown, losing string) {
	s.Run("put", "settings", id, shown)
	rival := record.Set{
		{
			Vector:    record.Vector{{Writer: 2, Count: 1}},
			UpdatedAt: time.Now().Add(-time.Hour),
			Data:      record.Data(losing),
		},
	}
	must(
		t,
		storetest.OpenDir(
			t, filepath.Join(s.Dir, "syncline-data"), store.Options{},
		).Update(
			t.Context(),
			"settings",
			func(tx *store.Tx) error {
				_, err := tx.Merge(0, store.Incoming{ID: id, Versions: rival})
				return err
			},
		),
	)
}

// request returns the status and the body of an answer.
func request(t *testing.T, method, url, token, body string) (int, string) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	must(t, err)
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(r)
	must(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(answer)
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
