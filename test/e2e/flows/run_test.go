//go:build linux

package flows_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/syncline/syncline/internal/testkit/proc"
	"github.com/syncline/syncline/internal/testkit/servers"
	"github.com/syncline/syncline/test/e2e"
)

func TestAKilledRunResumesWhereItWas(t *testing.T) {
	n := e2e.NewNode(t, `flows:
  f:
    services:
      measure: {class: collect, run: [sh, -c, 'echo ran >> measured; echo "{\"id\":\"a\",\"data\":{\"n\":1}}"']}
      act: {class: control, after: [measure], run: [sh, act.sh]}
`)
	n.WriteFile("act.sh", `echo $SYNCLINE_IDEMPOTENCY_KEY >> keys
test -e go || { sleep 600 & echo $! > pid; wait; }
cat`)
	runner := n.Start("flow", "run", "f")
	e2e.Eventually(t, "the second service is at work", func() bool { return strings.HasSuffix(read(n, "pid"), "\n") })
	contains(t, n.Try("", "status").Stdout, "f running")
	runner.Kill()
	e2e.Eventually(t, "the service's child has died with the runner", func() bool {
		stat, err := os.ReadFile("/proc/" + strings.TrimSpace(read(n, "pid")) + "/stat")
		return err != nil || strings.Contains(string(stat), ") Z")
	})
	contains(t, n.Try("", "status").Stdout, "run 1 was interrupted")

	n.WriteFile("go", "")
	var run report
	n.JSON(&run, "flow", "run", "f")
	keys := strings.Fields(read(n, "keys"))
	if run.Run != 1 || run.Resumed != 1 || run.Status != "succeeded" || read(n, "measured") != "ran\n" ||
		len(keys) != 2 ||
		keys[0] != keys[1] {
		t.Errorf("run %+v, with keys %v, after measuring %q", run, keys, read(n, "measured"))
	}
	contains(t, n.Run("get", "f-control", "act/a"), `{"n":1}`)
}

func TestRunsInSeveralProcessesTakeTurns(t *testing.T) {
	n := e2e.NewNode(
		t, `flows: {f: {services: {s: {class: collect, run: [sh, -c, 'mkdir busy && sleep 0.1 && rmdir busy']}}}}`,
	)
	var runners []*proc.Process
	for range 4 {
		runners = append(runners, n.Start("flow", "run", "f"))
	}
	for _, runner := range runners {
		<-runner.Done
		if runner.Err != nil {
			t.Error(runner.Err)
		}
	}
	if history := n.Run("flow", "history", "f"); strings.Count(history, "succeeded") != 4 {
		t.Error(history)
	}
}

func TestAFailureIsReportedWithItsLineAndLog(t *testing.T) {
	n := e2e.NewNode(
		t,
		`flows: {f: {services: {s: {class: collect, run: [sh, -c, 'printf "sensor \033[2J offline" >&2; echo; echo oops']}}}}`,
	)
	contains(t, n.Fail("output line 2", "flow", "run", "f").Stderr, "the line starts: oops", "| sensor [2J offline")
	contains(t, n.Try("", "status").Stdout, "flow f: run 1 failed: service s: output line 2")
}

func TestServeFollowsOtherProcessesAndOffersRuns(t *testing.T) {
	n := e2e.NewNode(t, `flows: {f: {trigger: {change: in}, services: {s: {class: analyze, reads: in, jq: .}}}}`)
	admin, reader := n.Run("token", "create", "me", "--admin"), n.Run("token", "create", "edge", "--allow", "in:r")
	_, url := n.Serve()
	ask := func(method, path, token string) string {
		req, err := http.NewRequestWithContext(t.Context(), method, url+"/-/flows"+path, nil)
		if err != nil {
			t.Fatal(err)
		}
		req.Header.Set("Authorization", "Bearer "+token)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		return fmt.Sprint(resp.StatusCode, " ", string(body))
	}
	await := func(number string) {
		e2e.Eventually(t, "run "+number+" has succeeded", func() bool {
			var run report
			_ = json.Unmarshal([]byte(ask("GET", "/f/runs/"+number, admin)[4:]), &run) // a problem is no run
			return run.Status == "succeeded"
		})
	}
	n.Run("put", "in", "a", `{"n":1}`)
	await("1")
	contains(t, n.Run("get", "f-analyze", "s/a"), `{"n":1}`)
	contains(t, ask("POST", "/f/runs", reader), "403 ")
	contains(t, ask("POST", "/f/runs", admin), "202")
	await("2")
	for path, want := range map[string]string{
		"":                        `"runs":2`,
		"/f/runs":                 `"trigger":"change"`,
		"/f/runs/last?format=svg": "200 <svg",
		"/f/runs/9":               "404 ",
		"/f/runs/first":           "400 ",
		"/f/plan":                 `"partitions":[["s"]]`,
		"/f/plan?mechanism=x":     "400 ",
		"/g/plan":                 "404 ",
	} {
		contains(t, ask("GET", path, admin), want)
	}
}

func TestFlowsRunOnPostgreSQL(t *testing.T) {
	n := e2e.NewNode(t, "store: "+strconv.Quote(servers.Postgres(t))+`
flows:
  f:
    trigger: {change: in}
    services:
      double: {class: analyze, reads: in, jq: '{id, data: {n: (2 * .data.n)}}'}
      count: {class: control, after: double, reads: [{collection: counts, mode: all}], writes: counts, slurp: true,
        jq: '{id: "sum", data: {n: (map(.data.n) | add)}}'}
`)
	n.Serve()
	n.Serve()
	for i, want := range []string{`{"n":2}`, `{"n":6}`, `{"n":12}`} {
		n.Run("put", "in", fmt.Sprint(i), fmt.Sprintf(`{"n":%d}`, i+1))
		e2e.Eventually(
			t, "the sum is "+want,
			func() bool { return strings.TrimSpace(n.Try("", "get", "counts", "sum").Stdout) == want },
		)
	}
	n.Run("flow", "run", "f")
	contains(t, n.Run("get", "counts", "sum"), `{"n":12}`)
	if history := n.Run("flow", "history", "f"); strings.Count(history, "succeeded") != 4 {
		t.Error(history)
	}
	n.Fail("no lock files", "lock", "--read", "in", "true")
}
