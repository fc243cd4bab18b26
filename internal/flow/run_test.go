package flow_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncline/syncline/internal/flow"
	"github.com/syncline/syncline/internal/flow/plan"
)

func TestRealRunsKeepThePlannersRules(t *testing.T) {
	// slow takes a minute of virtual time: it fails once, and is retried.
	const slow = `retries: 1, retry_delay: 1m, jq: 'if now < 946684830 then error else empty end'`
	for settings, want := range map[string]string{
		"mechanism: dataflow":  "[0.0000 0.0000]",
		"mechanism: partition": "[60.0000 0.0000]",
		"parallel: 1":          "[60.0000 60.0000]",
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, "\n\t\t"+settings+`
		deadline: 30s
		services:
			slow: {class: analyze, `+slow+`}
			quick: {class: collect, jq: empty}
			related: {class: analyze, after: [quick], jq: empty}
			unrelated: {class: control, after: [quick], jq: empty}`)
			run := r.run(flow.Succeeded)
			r.equal(
				settings, []plan.Seconds{run.Services["related"].ReadLock, run.Services["unrelated"].ReadLock}, want,
			)
			r.equal("the deadline was missed", run.MissedDeadline, "true")
		})
	}
}

func TestRecordedLocksNeverOverlap(t *testing.T) {
	settings := "\n\t\tservices:"
	for i := range 40 {
		settings += fmt.Sprintf("\n\t\t\ts%d: {class: collect, jq: '{id: 1, data: {}}'}", i)
	}
	r := newRig(t, settings)
	timeline := r.run(flow.Succeeded).Timeline()
	r.equal("steps", len(timeline.Steps), "40")
	r.equal("conflicts", timeline.Tables()[0].Conflicts(), "[]")
}

func TestALockTimeoutFailsTheService(t *testing.T) {
	r := newRig(t, `
		lock_timeout: 50ms`+idle)
	release, err := r.store.ReadLock(t.Context(), "f-collect")
	r.check(err)
	defer release()
	r.contains(r.run(flow.Failed).Error, "gave up after lock_timeout, 50ms")
}

func TestHistoryIsBounded(t *testing.T) {
	r := newRig(t, idle)
	for range 4 {
		r.run(flow.Succeeded)
	}
	r.configure("\n\t\thistory: 2" + idle)
	r.run(flow.Succeeded)
	r.equal("runs kept", len(r.history()), "2")
	for number, kept := range map[int64]bool{1: false, 3: false, 4: true, 5: true, 6: false} {
		if _, err := r.runner.Lookup(t.Context(), r.flow, number); errors.Is(err, flow.ErrNotFound) == kept {
			t.Errorf("run %d: %v", number, err)
		}
	}
}

func TestEstimatesComeFromTheConfigurationOrElseFromRuns(t *testing.T) {
	r := newRig(t, `
		speed: {write: 1KB/s}
		services:
			given: {class: collect, jq: empty, estimate: {read: 5MB, exec: 2s, write: 500B}}
			measured: {class: collect, jq: '{id: "abcdefghi", data: {}}'}`)
	_, unknown, err := r.runner.Model(t.Context(), r.flow)
	r.check(err)
	r.equal("unknown before a run", unknown, "[measured]")
	step := r.run(flow.Succeeded).Services["measured"]
	model, unknown, err := r.runner.Model(t.Context(), r.flow)
	r.check(err)
	r.equal("unknown", unknown, "[]")
	r.equal("costs", model.Costs, fmt.Sprintf("[{100ms 2s 500ms 5000000 500} {%v %v 20ms 0 20}]",
		time.Duration(step.ReadUnlock-step.ReadLock), time.Duration(step.ExecDone-step.ReadUnlock)))
}

func TestAListOfRunsDoesNotReadTheirServices(t *testing.T) {
	r := newRig(t, "\n\t\thistory: 1"+idle)
	r.run(flow.Succeeded)
	r.run(flow.Succeeded)
	forgotten, err := r.store.Cursor(t.Context(), "_flows", "whole-run/f/0000000000000001")
	r.check(err)
	r.equal("what is left of a forgotten run", forgotten, "[]")
	r.check(r.store.SetCursor(t.Context(), "_flows", "whole-run/f/0000000000000002", []byte("unreadable")))
	r.equal("runs", len(r.history()), "1")
	_, err = r.runner.Lookup(t.Context(), r.flow, 2)
	r.contains(fmt.Sprint(err), "damaged")
}
