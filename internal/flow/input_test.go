package flow_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncline/syncline/internal/flow"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/storetest"
)

func TestNewChangesAreGivenOnce(t *testing.T) {
	r := newRig(t, `
		services: {s: {reads: [{collection: in, prefix: "{node}/"}], `+witness+`}}`)
	r.put("in", "gw-1/b", `{}`)
	r.put("in", "gw-17/x", `{}`)
	r.put("in", "gw-1/a", `{}`)
	r.run(flow.Succeeded)
	r.saw("gw-1/b gw-1/a")
	r.put("in", "gw-1/b", "")
	r.put("in", "gw-1/c", `{}`)
	r.run(flow.Succeeded)
	r.saw("gw-1/b- gw-1/c")
	r.run(flow.Succeeded)
	r.saw("")

	r.put("in", "gw-1/d", `{}`)
	r.put("in", "gw-2/d", `{}`)
	r.equal("what must be kept", r.held("in"), "[gw-1/d]")
}

func TestAPositionInAnotherLogStartsOver(t *testing.T) {
	settings := `
		services: {s: {reads: [in], ` + witness + `}}`
	r := newRig(t, settings)
	r.put("in", "a", `{}`)
	r.run(flow.Succeeded)
	progress, err := r.store.Cursor(t.Context(), "seen", "flow/f/s")
	r.check(err)

	r.store = storetest.Open(t)
	r.configure(settings)
	r.check(r.store.SetCursor(t.Context(), "seen", "flow/f/s", progress))
	r.put("in", "b", `{}`)
	r.put("in", "c", `{}`)
	r.run(flow.Succeeded)
	r.saw("b c")
}

func TestAllIsEveryLiveRecordEachTime(t *testing.T) {
	r := newRig(t, `
		services: {s: {reads: [{collection: in, mode: all}], `+witness+`}}`)
	for _, id := range []string{"c", "b", "a"} {
		r.put("in", id, `{}`)
	}
	r.put("in", "b", "")
	for range 2 {
		r.run(flow.Succeeded)
		r.saw("a c")
	}
}

func TestAWindowGoesByWhenRecordsWereMeasured(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		window := func(length string) string {
			return `
		services: {s: {reads: [{collection: in, window: ` + length + `}], ` + witness + `}}`
		}
		r := newRig(t, window("1h"))
		at := func(offset time.Duration) string {
			return fmt.Sprintf(`{"time":%q}`, time.Now().Add(offset).Format(time.RFC3339))
		}
		r.put("in", "recent", at(-40*time.Minute))
		r.put("in", "ahead", at(2*time.Hour))
		r.put("in", "backfilled", at(-3*time.Hour))
		r.put("in", "timeless", `{}`)
		r.run(flow.Succeeded)
		r.saw("recent ahead timeless")
		time.Sleep(30 * time.Minute)
		r.run(flow.Succeeded)
		r.saw("ahead timeless")
		time.Sleep(2 * time.Hour)
		r.run(flow.Succeeded)
		r.saw("ahead")
		r.configure(window("1d"))
		r.run(flow.Succeeded)
		r.saw("recent ahead backfilled timeless")
	})
}

func TestSetpointsWaitUntilValidAndAreSkippedOnceExpired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // the clock starts at 2000-01-01 00:00 UTC
		r := newRig(t, `
		trigger: {change: [setpoints]}
		services:
			s: {reads: [{collection: setpoints, valid: {from: .start, until: .end}, timezone: "+08:00"}], `+witness+`}`)
		r.put("setpoints", "stale", `{"end":"1999-12-01T00:00:00Z"}`)
		r.put("setpoints", "later", `{"start":"2000-01-01T02:00:00Z"}`)
		r.put("setpoints", "now", `{"start":"1999-12-31T00:00:00Z","end":null}`)
		r.put("setpoints", "soon", `{"start":"2000-01-01 09:00"}`)
		r.put("setpoints", "withdrawn", `{"start":"2000-01-01T01:00:00Z"}`)
		r.put("setpoints", "garbled", `{"start":"whenever"}`)
		stop := r.follow()
		time.Sleep(time.Minute)
		r.saw("now")
		run, err := r.runner.Lookup(t.Context(), r.flow, 0)
		r.check(err)
		skipped := run.Services["s"].Skipped
		r.equal("expired, invalid and held", []int64{skipped.Expired, skipped.Invalid, skipped.Deferred}, "[1 1 3]")
		r.equal("the report", skipped.Records[0], "{setpoints stale expired at 1999-12-01T00:00:00Z}")
		r.equal("what must be kept starts with", r.held("setpoints")[0], "later")

		r.put("setpoints", "withdrawn", "")
		time.Sleep(time.Minute)
		r.saw("withdrawn-")
		time.Sleep(time.Hour)
		r.saw("soon")
		stop()
		time.Sleep(2 * time.Hour)
		r.follow()
		time.Sleep(time.Hour)
		r.saw("later")
		r.equal("runs", r.history(), "[change@00:00:00 change@00:01:00 validity@01:00:00 validity@03:02:00]")
	})
}

func TestASuccessorGetsEveryLinePrintedSinceItSucceeded(t *testing.T) {
	graph := func(late string) string {
		return `
		services:
			source: {class: collect, jq: '{id: "same", data: {}}'}
			prompt: {class: analyze, after: [source], jq: '{id, data: {from}}'}
			late: {after: [source], ` + late + `}`
	}
	r := newRig(t, graph(witness))
	r.run(flow.Succeeded)
	r.saw("same")
	r.equal("the class's table", r.records("f-analyze"), `[prompt/same={"from":"source"}]`)

	r.configure(graph(`class: control, writes: seen, jq: 'error("down")'`))
	r.run(flow.Failed)
	r.equal("lines given to the other successor", r.run(flow.Failed).Services["prompt"].RecordsWritten, "1")
	r.configure(graph(witness))
	r.run(flow.Succeeded)
	r.saw("same same same")
	r.run(flow.Succeeded)
	r.saw("same")

	kept := 0
	r.check(r.store.View(t.Context(), "f-collect", func(snap *store.Snapshot) error {
		for _, err := range snap.Cursors(store.Range{Prefix: "flow/f/source/"}) {
			r.check(err)
			kept++
		}
		return nil
	}))
	r.equal("chunks left in the outbox", kept, "1")
}

func TestLargeOutputPassesWholeAndInOrder(t *testing.T) {
	r := newRig(t, `
		services:
			source: {class: collect, jq: 'range(6000) | {id: ., data: {n: ., pad: (. * 7919 | tostring | @base64 * 20)}}'}
			copy: {class: analyze, after: [source], run: [cat]}
			sum: {class: control, after: [copy], slurp: true, jq: '{id: "ordered", data: {is: (map(.data.n) == [range(6000)])}}'}`)
	run := r.run(flow.Succeeded)
	r.equal("the result", r.records("f-control"), `[sum/ordered={"is":true}]`)
	r.equal("copies", len(r.records("f-analyze")), "6000")
	if copied := run.Services["copy"]; copied.BytesRead["f-collect"] < 1e6 || copied.BytesRead["f-analyze"] != 0 ||
		copied.BytesWritten < 1e6 {
		t.Errorf("bytes read %v and written %d", copied.BytesRead, copied.BytesWritten)
	}
}

// held lists the records of a collection that the flow keeps from being pruned.
func (r *rig) held(collection string) (ids []string) {
	claims, err := r.runner.Claims(context.Background(), collection)
	r.check(err)
	r.check(r.store.View(context.Background(), collection, func(snap *store.Snapshot) error {
		for entry, err := range snap.Log(0, "") {
			r.check(err)
			if claims[0].Needs(&entry, false) {
				ids = append(ids, entry.ID)
			}
		}
		return nil
	}))
	return ids
}

func TestDeferredRecordsOutlastAChangeOfTheirRule(t *testing.T) {
	for _, mended := range []string{`valid: {from: .start}, timezone: "+08:00"`, `valid: {from: .begin}, timezone: UTC`, `timezone: UTC`} {
		synctest.Test(t, func(t *testing.T) {
			reading := func(keys string) string {
				return `
		services: {s: {reads: [{collection: in, ` + keys + `}], ` + witness + `}}`
			}
			r := newRig(t, reading(`valid: {from: .start}, timezone: UTC`))
			r.put("in", "given", `{}`)
			r.put("in", "held", `{"start":"2000-01-01 07:00"}`)
			r.run(flow.Succeeded)
			r.saw("given")
			r.configure(reading(mended))
			r.run(flow.Succeeded)
			r.saw("held")
		})
	}
}

func TestARecordFromTheFarFutureDoesNotHoldAWindowBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, `
		services: {s: {reads: [{collection: in, window: 1h}], `+witness+`}}`)
		for _, id := range []string{"wrong", "mended", "deleted", "changed"} {
			r.put("in", id, `{"time":"2099-01-01T00:00:00Z"}`)
		}
		r.put("in", "old", `{}`)
		r.run(flow.Succeeded)
		time.Sleep(2 * time.Hour)
		r.put("in", "mended", `{"time":"1999-01-01T00:00:00Z"}`)
		r.put("in", "deleted", "")
		r.put("in", "new", `{}`)
		r.put("in", "changed", `{"time":"2098-01-01T00:00:00Z"}`)
		for range 2 {
			r.run(flow.Succeeded)
			r.saw("wrong new changed")
			r.equal("what must be kept", r.held("in"), "[wrong new changed]")
		}
	})
}
