package web

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/test/e2e"
)

func TestPage(t *testing.T) {
	s, b := newSite(t), newTab(t)
	b.open(s.link)
	for _, step := range []struct {
		name string
		run  func(*site, *tab)
	}{
		{"overview", visitOverview}, {"devices", visitDevices}, {"flows", visitFlows}, {"links", visitLinks},
		{"conflicts", resolveConflict}, {"aside", retryAside}, {"sign out and in", signOutAndIn}, {"node away", loseNode},
	} {
		t.Run(step.name, func(t *testing.T) {
			b := &tab{t, b.ctx}
			step.run(s, b)
			b.until(`!window.hit && !document.querySelector("main :is(img, script, b, i)")`)
		})
	}
}

func visitOverview(_ *site, b *tab) {
	b.sees(
		".problems li", "2 devices are silent", "unknown station", "1 record is in conflict", "1 row is set aside",
		"no such gate",
	)
	b.sees(".problems code", "syncline conflicts settings")
	b.sees(".verdict", "serve is running")
	b.until(`location.hash === "#/"`)
	b.fits("overview")
}

func visitDevices(s *site, b *tab) {
	want(b.t, "lines on silent devices", strings.Count(s.Run("devices", "river", "--state", "silent"), "\n"), 2)
	b.click("header", "Devices")
	for device, state := range map[string]string{"dam": "online", "ford": "late", "mill": "silent", "never": "silent", "broken": "unreachable"} {
		b.until(
			`[...document.querySelectorAll("tbody tr")].some(r => r.querySelector("bdi").textContent === %v && r.cells[1].textContent === %v)`,
			device,
			state,
		)
	}
	b.fits("devices")
	b.click(".chips", "2 silent")
	b.counts("tbody tr", 2)
	b.click("tbody", "mill")
	b.sees(".card-foot", "2 gaps") // the second has yet to end
	b.fits("silent-device")

	b.click("main", "river")
	b.click("tbody", hostile)
	b.sees("h1", hostile)
	b.sees(".facts", "10\u00a0min")
	b.sees(".card-foot", "117 readings", "1 gap")
	b.sees("pre", "radar-80GHz")
	b.counts("reading-plot canvas", 1)
	b.types("select", "temperature")
	b.counts(`[aria-label="Plot of temperature"]`, 1)
	b.fits("device")
	b.click("main", "Query now")
	b.sees("#toast.good", "on its way")
}

func visitFlows(_ *site, b *tab) {
	b.click("header", "Flows")
	b.sees("main", "It has not run yet", "Partition 3")
	b.counts(".graph .arrow", 3)
	b.click("main", "Run now")
	b.counts(".service.good", 4)
	b.counts(".track .read", 4)
	b.counts(".track .write", 4)
	b.fits("flows")
}

func visitLinks(_ *site, b *tab) {
	b.click("header", "sinks")
	b.sees("tbody tr", "hub", "following", "outpost", "never seen", "alarms")
	b.fits("links")
}

func resolveConflict(s *site, b *tab) {
	b.click("header", "Conflicts")
	b.sees("h2", hostile)
	b.sees("mark", "9007199254740993", "9007199254740992") // one number to JavaScript
	b.counts("mark", 2)
	b.fits("conflicts")
	b.click(".version:last-child", "Keep this version")
	b.sees("main", "No conflicts")
	want(b.t, "the record", s.Run("get", "settings", hostile), `{"site":"weir","serial":9007199254740992}`)
}

func retryAside(s *site, b *tab) {
	b.click("header", "Set aside")
	b.sees("tbody", "<script>window.hit=1</script>", "no such gate")
	b.fits("aside")
	b.click(`[data-key="Source river"]`, "Retry all")
	b.sees("#toast.bad", "the cause is still there")
	s.refusing.Store(false)
	b.click(`[data-key="Sink alarms"] tbody`, "Retry")
	b.counts(`[data-key="Sink alarms"]`, 0)
}

func signOutAndIn(s *site, b *tab) {
	signInWith := func(text string) {
		b.until(`document.getElementById("secret").value = %v`, text)
		b.click("form", "Sign in")
	}
	b.click("header", "Sign out")
	b.sees("h1", "Sign in")
	if listed := s.Run("token", "list"); strings.Contains(listed, "login@") {
		b.t.Errorf("the token outlives its session:\n%s", listed)
	}
	b.open(s.link)
	b.sees("[role=alert]", "has been used")
	b.fits("login")
	signInWith(s.Run("token", "create", "reader", "--allow", "*:r"))
	b.sees("[role=alert]", "not an admin token")
	signInWith(s.Run("login"))
	b.sees(".verdict", "attention")
}

func loseNode(s *site, b *tab) {
	must(b.t, s.serve.Stop())
	b.click("header", "Devices")
	b.sees(".notice", "The node does not answer")
}

// It also shows that the page works under a proxy's path.
func TestTenThousandDevices(t *testing.T) {
	names := sim.Names("gauge-", 10_000)
	platform := httptest.NewServer(
		sim.New(sim.Config{Devices: names, Period: time.Hour, Start: time.Now().Add(-2 * time.Hour)}),
	)
	t.Cleanup(platform.Close)
	n := e2e.NewNode(t, `
sources:
  fleet:
    url: `+platform.URL+`/readings?devices={devices}&start={from}&end={to}
    devices: devices.csv
    batch: 1000
    records: .data[]
    device: .station
    time: .ts
    since: 2h
  pooled:
    url: `+platform.URL+`/readings?devices=gauge-1,gauge-2&start={from}&end={to}
    records: .data[]
    device: .station
    time: .ts
    since: 2h
`)
	n.WriteFile("devices.csv", "id\n"+strings.Join(names, "\n"))
	serve, address := n.Serve()
	secret, err := serve.Await(`#login=\w+`)
	must(t, err)
	target, err := url.Parse(address)
	must(t, err)
	proxy := httptest.NewServer(http.StripPrefix("/syncline", httputil.NewSingleHostReverseProxy(target)))
	t.Cleanup(proxy.Close)

	b := newTab(t)
	b.open(proxy.URL + "/syncline/" + secret)
	b.click("header", "Devices")
	b.sees(".card-foot", "50 of 10,000 devices")
	b.click("main", "Next page")
	b.sees("tbody tr:first-child", slices.Sorted(slices.Values(names))[50])
	b.types("input", "GE-999")
	b.counts("tbody tr", 11)
	b.until(`document.activeElement.value === "GE-999"`)

	b.click(".chips", "pooled")
	b.sees("tbody", "gauge-1", "gauge-2")
	b.click("tbody", "gauge-2")
	b.counts("reading-plot canvas", 1)
}
