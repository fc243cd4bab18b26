//go:build unix

package flow_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/flow"
	"github.com/syncline/syncline/internal/testkit/proc"
)

// script returns the keys of a service that is a shell script.
func script(text string) string { return fmt.Sprintf(`class: collect, run: [sh, -c, %q]`, text) }

func (r *rig) file(name string) string {
	text, _ := os.ReadFile(filepath.Join(r.dir, name))
	return string(text)
}

func TestACommandGetsItsEnvironmentAndDirectory(t *testing.T) {
	t.Setenv("METER_PASSWORD", "hunter2-hunter2")
	r := newRig(t, `
		services:
			s: {env: {PASSWORD: "${METER_PASSWORD}"}, dir: sub, prefix: "{node}/", `+
		script(
			`echo "using $PASSWORD" >&2; printf '{"id":"%s","data":{"length":%d}}' "$(basename "$PWD")-$SYNCLINE_SERVICE" ${#PASSWORD}`,
		)+`}`)
	r.check(os.Mkdir(filepath.Join(r.dir, "sub"), 0o700))
	r.equal("the log", r.run(flow.Succeeded).Services["s"].Log, "using ***\n")
	r.equal("records", r.records("f-collect"), `[gw-1/s/sub-s={"length":15}]`)
}

func TestOutputAsProgramsPrintIt(t *testing.T) {
	r := newRig(t, `
		services: {s: {class: collect, writes: out, run: [cat, lines]}}`)
	r.put("out", "gone", `{}`)
	lines := "\uFEFF{\"id\": 7, \"data\": {\"z\": 1.50, \"a\": 2}}\r\n\r\n  {\"deleted\":true,\"id\":\"gone\"}\n{\"from\":\"x\",\"id\":\"é\",\"deleted\":false,\"data\":{}}"
	r.check(os.WriteFile(filepath.Join(r.dir, "lines"), []byte(lines), 0o600))
	r.run(flow.Succeeded)
	r.equal("records", r.records("out"), `[7={"z":1.50,"a":2} é={}]`)
}

func TestAFailureWritesNothingAndStopsOnlyItsSuccessors(t *testing.T) {
	const good = `echo '{"id":"a","data":{}}'; echo trouble >&2; `
	for failure, want := range map[string]string{
		`exit 3`:                                      "exit status 3",
		`echo '{"id":"b","data":{"n":NaN}}'`:          "output line 2: is not JSON (invalid character 'N' at start of value at byte 22)",
		`kill -9 $$`:                                  "killed",
		`echo; echo done`:                             "output line 3: is not JSON",
		`echo '{"id":"b"}'`:                           `output line 2: expected {"id"`,
		`echo '{"data":{}}'`:                          `output line 2: expected {"id"`,
		`echo '{"id":"b","data":[]}'`:                 "output line 2: data must be a JSON object",
		`printf '{"id":"b","data":{}'`:                "output line 2: is not JSON",
		`printf '{"id":"%0600d","data":{}}' 1`:        "the limit is 512",
		`cat /dev/zero`:                               "output line 2: is longer than the limit",
		`yes '{"id":"b","data":{}}' | tr -c '\n' ' '`: "more than max_output",
	} {
		r := newRig(t, `
		mechanism: partition
		services:
			bad: {max_output: 10MB, `+script(good+failure)+`}
			other: {class: collect, jq: empty}
			next: {after: [bad], class: collect, jq: empty}
			last: {after: [next], class: collect, jq: empty}
			beside: {after: [other], class: collect, jq: empty}`)
		run := r.run(flow.Failed)
		r.contains(run.Error, want)
		r.contains(run.Services["bad"].Log, "trouble")
		r.equal("records", r.records("f-collect"), "[]")
		r.equal(
			"the rest",
			[]flow.Status{run.Services["next"].Status, run.Services["last"].Status, run.Services["beside"].Status},
			"[skipped skipped succeeded]",
		)
	}
}

func TestNoProcessOutlivesItsAttempt(t *testing.T) {
	// The grandchild holds a FIFO open, so reading it ends only with that process.
	r := newRig(t, `
		services: {s: {timeout: 1s, `+script(`(trap '' TERM; echo alive; exec sleep 600) > fifo & wait`)+`}}`)
	fifo := filepath.Join(r.dir, "fifo")
	r.check(syscall.Mkfifo(fifo, 0o600))
	reader, err := os.OpenFile(fifo, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	r.check(err)
	defer reader.Close()
	r.contains(r.run(flow.Failed).Error, "timed out after 1s")
	r.check(reader.SetReadDeadline(time.Now().Add(proc.Patience)))
	_, err = io.ReadAll(reader)
	r.check(err)
}

func TestTheKeyChangesOnlyWithSuccessOrNewInput(t *testing.T) {
	r := newRig(t, `
		services: {s: {reads: [in], retries: 1, retry_delay: 1ms, `+script(`echo $SYNCLINE_IDEMPOTENCY_KEY >> keys; test -e mended`)+`}}`)
	r.run(flow.Failed)
	r.put("in", "a", `{}`)
	r.run(flow.Failed)
	r.check(os.WriteFile(filepath.Join(r.dir, "mended"), nil, 0o600))
	for range 3 {
		r.run(flow.Succeeded)
	}
	keys, pattern := strings.Fields(r.file("keys")), []int{}
	for _, key := range keys {
		pattern = append(pattern, slices.Index(keys, key))
	}
	r.equal("where each key was first seen", pattern, "[0 0 2 2 2 5 6]")
}

// microservice serves handle, which is given the request with its body.
func microservice(t *testing.T, handle func(w http.ResponseWriter, req *http.Request, input string)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		input, _ := io.ReadAll(req.Body)
		handle(w, req, string(input))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAMicroserviceIsRetriedWithTheSameRequest(t *testing.T) {
	var requests []string
	url := microservice(t, func(w http.ResponseWriter, req *http.Request, input string) {
		requests = append(requests, req.Header.Get("Idempotency-Key")+" "+req.Header.Get("Authorization")+" "+input)
		switch req.Header.Get("Syncline-Attempt") {
		case "1":
			http.Error(w, "warming up", http.StatusServiceUnavailable)
		case "2":
			w.Header().Set("Content-Length", "999")
			fmt.Fprintln(w, `{"id":"cut short","data":{}}`)
		default:
			fmt.Fprint(w, input)
		}
	})
	r := newRig(t, `
		services: {s: {class: analyze, reads: [in], retries: 2, retry_delay: 1ms, http: {url: "`+url+`", auth: {bearer: abc}}}}`)
	r.put("in", "a", `{"n":1}`)
	want := r.run(flow.Succeeded).Services["s"].Key + ` Bearer abc {"from":"in","id":"a","data":{"n":1}}` + "\n"
	r.equal("requests", requests, fmt.Sprint([]string{want, want, want}))
	r.equal("records", r.records("f-analyze"), `[s/a={"n":1}]`)
}

func TestAServiceRunsAgainRatherThanOverwriteAChange(t *testing.T) {
	var r *rig
	url := microservice(t, func(w http.ResponseWriter, req *http.Request, input string) {
		// These writes also show that no lock is held while a service executes.
		r.put("counters", "unrelated", fmt.Sprintf(`{"n":%s}`, req.Header.Get("Syncline-Attempt")))
		if strings.Contains(input, `{"n":100}`) {
			fmt.Fprint(w, `{"id":"total","data":{"n":101}}`)
			return
		}
		r.put("counters", "total", `{"n":100}`)
		fmt.Fprint(w, `{"id":"total","data":{"n":1}}`)
	})
	r = newRig(t, `
		services: {s: {class: analyze, reads: [{collection: counters, mode: all}], writes: counters, http: "`+url+`"}}`)
	r.equal("attempts", r.run(flow.Succeeded).Services["s"].Attempts, "2")
	r.equal("records", r.records("counters"), `[total={"n":101} unrelated={"n":2}]`)
}

func TestAStoppedRunResumesUnderServeAndIsCancelledByHand(t *testing.T) {
	r := newRig(t, `
		trigger: {every: 1d}
		services:
			first: {`+script(`echo ran >> first; echo '{"id":"a","data":{}}'`)+`}
			second: {after: [first], `+script(`echo ran >> second; test -e go || sleep 600; cat`)+`}`)
	started := func(times int) {
		if !proc.Until(func() bool { return strings.Count(r.file("second"), "ran") == times }) {
			t.Error("the second service did not start")
		}
	}
	stop := r.follow()
	started(1)
	run, err := r.runner.Lookup(t.Context(), r.flow, 0)
	r.check(err)
	r.equal(
		"under way", []flow.Status{run.Status, run.Services["first"].Status, run.Services["second"].Status},
		"[running succeeded pending]",
	)
	stop()

	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		started(2)
		cancel()
	}()
	run, err = r.runner.Run(ctx, r.flow, r.flow.Config.Mechanism)
	r.check(err)
	r.equal("the resumed run", []any{run.Number, run.Resumed, run.Status, r.file("first")}, "[1 1 cancelled ran\n]")

	r.check(os.WriteFile(filepath.Join(r.dir, "go"), nil, 0o600))
	r.equal("lines from both runs", r.run(flow.Succeeded).Services["second"].RecordsWritten, "2")
}
