package flow_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncline/syncline/internal/flow"
)

const idle = `
		services: {s: {class: collect, jq: empty}}`

func TestAnIntervalKeepsItsPaceAcrossRestartsAndManualRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, `
		trigger: {every: 10m}`+idle)
		stop := r.follow()
		time.Sleep(12 * time.Minute)
		stop()
		r.run(flow.Succeeded)
		stop = r.follow()
		time.Sleep(9 * time.Minute)
		stop()
		time.Sleep(time.Hour)
		r.follow()
		time.Sleep(11 * time.Minute)
		r.equal(
			"runs",
			r.history(),
			"[interval@00:00:00 interval@00:10:00 manual@00:12:00 interval@00:20:00 interval@01:21:00 interval@01:31:00]",
		)
	})
}

func TestCron(t *testing.T) {
	for _, c := range []struct{ name, cron, zone, from, want string }{
		{"in its zone", "30 8 * * *", "Asia/Shanghai", "2000-01-02T23:00:00Z", "[cron@00:30:00]"},
		{"not made up after a stop", "30 8 * * *", "Asia/Shanghai", "2000-01-02T01:00:00Z", "[]"},
		{"in the hour that is skipped", "30 2 * * *", "America/New_York", "2000-04-02T05:00:00Z", "[cron@07:00:00]"},
		{"in the hour that repeats, east of Greenwich", "30 2 * * *", "Europe/Berlin", "2000-10-28T23:00:00Z", "[cron@00:30:00]"},
		{"after a day that is skipped", "0 * 31 12 *", "Pacific/Apia", "2011-12-30T08:30:00Z", "[cron@10:00:00 cron@11:00:00]"},
		{"in the hour that repeats", "30 1 * * *", "America/New_York", "2000-10-29T04:00:00Z", "[cron@05:30:00]"},
		{"hourly through the repeat", "30 * * * *", "America/New_York", "2000-10-29T04:00:00Z", "[cron@04:30:00 cron@05:30:00 cron@06:30:00]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, fmt.Sprintf("\n\t\ttrigger: {cron: %q, timezone: %s}%s", c.cron, c.zone, idle))
				from, err := time.Parse(time.RFC3339, c.from)
				r.check(err)
				time.Sleep(time.Until(from))
				r.follow()
				time.Sleep(3 * time.Hour)
				r.equal("runs", r.history(), c.want)
			})
		})
	}
}

func TestChangesCoalesceAndAFlowIgnoresItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, `
		trigger: {change: [{collection: in, prefix: a}]}
		services: {s: {class: analyze, reads: [{collection: in, prefix: a}], writes: in, jq: '{id, data: {n: (.data.n + 1)}}'}}`)
		stop := r.follow()
		r.put("in", "other", `{}`)
		time.Sleep(time.Minute)
		for _, id := range []string{"a1", "a2", "a3"} {
			r.put("in", id, `{"n":0}`)
			time.Sleep(20 * time.Millisecond)
		}
		time.Sleep(time.Minute)
		stop()
		stop = r.follow()
		time.Sleep(time.Minute)
		stop()
		r.put("in", "a2", `{"n":10}`)
		r.follow()
		time.Sleep(time.Minute)
		r.equal("runs", r.history(), "[change@00:01:00 change@00:03:00]")
		r.equal("records", r.records("in"), `[a1={"n":1} a2={"n":11} a3={"n":1} other={}]`)
	})
}

func TestAFailedRunIsNotRepeatedUntilARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		service := func(keys string) string {
			return `
		trigger: {change: [in]}
		services: {s: {reads: [in], ` + keys + `}}`
		}
		r := newRig(t, service(`class: control, writes: seen, jq: error, retries: 2, retry_delay: 10s`))
		r.put("in", "a", `{}`)
		stop := r.follow()
		time.Sleep(10 * time.Minute)
		stop()
		run, err := r.runner.Lookup(t.Context(), r.flow, 0)
		r.check(err)
		r.equal(
			"attempts and their time", []any{run.Services["s"].Attempts, run.FinishedAt.Sub(run.StartedAt)}, "[3 30s]",
		)

		r.configure(service(witness))
		r.follow()
		time.Sleep(time.Minute)
		r.saw("a")
		r.equal("runs", r.history(), "[change@00:00:00 restart@00:10:00]")
	})
}

func TestRequestsAreKeptAndAnsweredOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, idle)
		r.check(r.runner.Request(t.Context(), r.flow))
		r.check(r.runner.Request(t.Context(), r.flow))
		r.follow()
		time.Sleep(65 * time.Second)
		r.check(r.runner.Request(t.Context(), r.flow))
		time.Sleep(time.Minute)
		r.equal("runs", r.history(), "[manual@00:00:00 manual@00:01:05]")
	})
}

func TestAFailureDoesNotLoseTheWakeForADeferredRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, `
		trigger: {change: [in]}
		services: {s: {class: control, reads: [{collection: in, valid: {from: .from}}], jq: error}}`)
		r.put("in", "a", `{}`)
		r.put("in", "b", `{"from":"2000-01-01T00:10:00Z"}`)
		r.put("in", "c", `{"from":"2000-01-01T00:20:00Z"}`)
		r.follow()
		time.Sleep(time.Hour)
		r.equal("runs", r.history(), "[change@00:00:00 validity@00:10:00 validity@00:20:00]")
	})
}

func TestALongDebounceHoldsUpNoOtherTrigger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, `
		trigger: {change: [in], debounce: 1h, cron: "10 0 * * *", timezone: UTC}`+idle)
		r.put("in", "a", `{}`)
		r.follow()
		time.Sleep(20 * time.Minute)
		r.put("in", "b", `{}`)
		time.Sleep(10*time.Minute - time.Second/2)
		r.check(r.runner.Request(t.Context(), r.flow))
		time.Sleep(10*time.Minute + time.Second/2)
		r.put("in", "c", `{}`)
		time.Sleep(2 * time.Hour)
		r.equal("runs", r.history(), "[cron@00:10:00 manual@00:30:00 change@01:40:00]")
	})
}
