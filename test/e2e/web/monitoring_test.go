package web

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/syncline/syncline/internal/testkit/servers"
	"github.com/syncline/syncline/test/e2e"
)

func TestMetrics(t *testing.T) {
	s := newSite(t)
	s.Run("flow", "run", "flood-watch")
	scraper := s.Run("token", "create", "prometheus", "--monitor")
	for _, refused := range []struct {
		path, token string
		status      int
	}{
		{"/-/metrics", "", http.StatusUnauthorized},
		{"/-/metrics", s.Run("token", "create", "reader", "--allow", "*:r"), http.StatusForbidden},
		{"/-/status", scraper, http.StatusForbidden},
		{"/readings/records", scraper, http.StatusForbidden},
	} {
		status, _ := request(t, "GET", s.url+refused.path, refused.token, "")
		want(t, refused.path, status, refused.status)
	}

	_, metrics := request(t, "GET", s.url+"/-/metrics", scraper, "")
	if faults, err := promlint.New(strings.NewReader(metrics)).Lint(); err != nil || len(faults) > 0 {
		t.Errorf("Prometheus finds fault: %v %v", err, faults)
	}
	for _, sample := range []string{
		`syncline_source_devices{source="river",state="online"} 3`,
		`syncline_source_devices{source="river",state="late"} 1`,
		`syncline_source_devices{source="river",state="unreachable"} 1`,
		`syncline_source_aside_rows{source="river"} 1`,
		`syncline_collection_conflicts{collection="settings"} 1`,
		`syncline_flow_runs_total{flow="flood-watch"} 1`,
		`syncline_sink_aside_records{sink="alarms"} 1`,
		`syncline_edges{state="unseen"} 2`,
	} {
		if !strings.Contains(metrics, "\n"+sample+"\n") {
			t.Errorf("the metrics lack %s:\n%s", sample, metrics)
		}
	}

	metricName := regexp.MustCompile(`\b(syncline|process|go)_[a-z_]+`)
	rules, manual := readFile(t, "examples/prometheus/alerts.yaml"), readFile(t, "docs/monitoring.md")
	for _, name := range metricName.FindAllString(rules+manual, -1) {
		want(t, name+" has a sample", regexp.MustCompile(`\n`+name+`[ {]`).MatchString(metrics), true)
	}
	for _, label := range regexp.MustCompile(`state="\w+"`).FindAllString(rules, -1) {
		want(t, label+" is a label", strings.Contains(metrics, label), true)
	}
	for _, name := range metricName.FindAllString(metrics, -1) {
		want(t, name+" is in the manual", strings.Contains(manual, "`"+name+"`"), true)
	}

	_, description := request(t, "GET", s.url+"/-/openapi.json", scraper, "")
	document, err := openapi3.NewLoader().LoadFromData([]byte(description))
	must(t, err)
	must(t, document.Validate(t.Context()))
}

func readFile(t *testing.T, path string) string {
	content, err := os.ReadFile(filepath.Join(e2e.Root, path))
	must(t, err)
	return string(content)
}

func TestReadyFollowsTheStore(t *testing.T) {
	direct := servers.Postgres(t)
	host := regexp.MustCompile(`//(?:[^@/]*@)?([^/?]+)`).FindStringSubmatch(direct)[1]
	link := servers.NewProxy(t, host)
	_, url := e2e.NewNode(t, "store: "+strings.Replace(direct, host, link.Addr(), 1)).Serve()
	answers := func(path string, want int) func() bool {
		return func() bool {
			status, _ := request(t, "GET", url+path, "", "")
			return status == want
		}
	}
	e2e.Eventually(t, "it is ready", answers("/-/ready", http.StatusOK))
	link.Close()
	e2e.Eventually(t, "it is not ready", answers("/-/ready", http.StatusServiceUnavailable))
	want(t, "healthy", answers("/-/healthy", http.StatusOK)(), true)
}

func TestStatusCheck(t *testing.T) {
	const exitProblems = 4
	n := e2e.NewNode(t, "")
	stopped := n.Try("", "status", "--check")
	want(t, "before serve", stopped.Code == exitProblems && strings.Contains(stopped.Stdout, "not running"), true)
	if _, err := os.Stat(filepath.Join(n.Dir, "syncline-data")); err == nil {
		t.Error("status made a data directory")
	}

	serve, _ := n.Serve()
	e2e.Eventually(t, "the check is quiet", func() bool { return n.Try("", "status", "--check") == e2e.Result{} })
	(&site{Node: n}).quarrel(t, "a", `{"v":1}`, `{"v":2}`)
	troubled := n.Try("", "status", "--check")
	want(t, "with a conflict", troubled.Code == exitProblems && strings.Contains(troubled.Stdout, "in conflict"), true)
	want(t, "plain status", strings.Contains(n.Run("status"), "(serving): 1 problem"), true)

	n.Run("resolve", "settings", "a")
	serve.Kill()
	want(t, "after a kill", n.Try("", "status", "--check").Code, exitProblems)
}

func TestLoginLinks(t *testing.T) {
	n := e2e.NewNode(t, "")
	n.Fail("serve is not running", "login")
	serve, url := n.Serve("--log-level", "debug")
	printed, err := serve.Await(loginLink)
	must(t, err)
	if files, _ := filepath.Glob(filepath.Join(n.Dir, "syncline-data", "*.db")); len(files) > 0 {
		t.Errorf("starting stored %v", files)
	}
	e2e.Eventually(t, "serve is known to run", func() bool { return n.Try("", "status", "--check").Code == 0 })

	for _, link := range []string{printed, n.Run("login", "--listen", strings.TrimPrefix(url, "http://"))} {
		secret, _ := strings.CutPrefix(link, url+"/#login=")
		_, answer := request(t, "POST", url+"/-/login", "", `{"secret":"`+secret+`"}`)
		var session struct{ Token string }
		must(t, json.Unmarshal([]byte(answer), &session))
		status, _ := request(t, "GET", url+"/-/status", session.Token, "")
		want(t, "with its token", status, http.StatusOK)
		status, _ = request(t, "POST", url+"/-/login", "", `{"secret":"`+secret+`"}`)
		want(t, "a second use", status, http.StatusForbidden)
		want(t, "the token is in the log", strings.Contains(serve.Output(), session.Token), false)
	}
}

func TestNoLinkGoesToAJournalOrServesRemoteReadersOfALog(t *testing.T) {
	journal, remote := e2e.NewNode(t, ""), e2e.NewNode(t, "listen: {url: https://hub.example}")
	journal.Env = []string{"JOURNAL_STREAM=8:1"}
	for _, n := range []*e2e.Node{journal, remote} {
		serve, _ := n.Serve()
		_, err := serve.Await(`syncline login`)
		must(t, err)
		want(t, "a link is printed", strings.Contains(serve.Output(), "#login="), false)
	}
}
