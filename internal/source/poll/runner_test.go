package poll_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/source/poll"
)

// fleet gives the rig devices that have reported hourly for two hours, and then stopped.
func (r *rig) fleet(names []string) {
	r.Platform = sim.New(sim.Config{Devices: names, Period: time.Hour, Start: ago(2 * time.Hour), End: ago(0)})
}

func (r *rig) failWith(status int, when func(*http.Request) bool) {
	r.SetFault(func(w http.ResponseWriter, req *http.Request) bool {
		fails := when(req)
		if fails {
			w.WriteHeader(status)
		}
		return fails
	})
}

func always(*http.Request) bool { return true }

func TestAPlatformThatIsDownGetsAFewProbes(t *testing.T) {
	names := sim.Names("d", 200)
	inRig(t, byDevice+listOf(names)+"since: 3h", func(r *rig) {
		r.fleet(names)
		r.failWith(http.StatusServiceUnavailable, always)
		r.onceFails("503")
		if asked := len(r.requests()); asked > 15 {
			t.Errorf("one run made %d requests", asked)
		}
		r.serve(poll.Part{})
		pass(time.Hour)
		if asked := len(r.requests()); asked > 50 {
			t.Errorf("%d requests in an hour", asked)
		}
		if status := r.status(); status.DownSince.IsZero() || !strings.Contains(status.LastFailure.Error, "503") {
			t.Errorf("status %+v", status)
		}
		r.SetFault(nil)
		pass(3 * time.Minute)
		r.mirrors(400)
		if status := r.status(); !status.DownSince.IsZero() || status.Failing != 0 {
			t.Errorf("status %+v", status)
		}
	})
}

func TestBrokenDevicesDoNotHoldUpTheRest(t *testing.T) {
	working := sim.Names("ok", 80)
	for _, status := range []int{http.StatusNotFound, http.StatusInternalServerError} {
		inRig(t, byDevice+listOf(append(sim.Names("bad", 20), working...))+"since: 3h", func(r *rig) {
			r.fleet(working)
			r.failWith(status, func(req *http.Request) bool { return strings.Contains(req.URL.Path, "bad") })
			r.onceFails("20 of 100 devices fail")
			r.mirrors(160)
		})
	}
}

func TestRetryAfterPausesTheWholeSource(t *testing.T) {
	names := sim.Names("d", 20)
	inRig(t, byDevice+listOf(names)+"since: 3h\nconcurrency: 1", func(r *rig) {
		r.fleet(names)
		r.SetFault(func(w http.ResponseWriter, _ *http.Request) bool {
			if r.Requests() == 3 {
				w.Header().Set("Retry-After", "90")
				w.WriteHeader(http.StatusTooManyRequests)
			}
			return r.Requests() == 3
		})
		r.once()
		if asked := r.requests(); asked[3].at.Sub(asked[2].at) != 90*time.Second {
			t.Errorf("the next request came after %s", asked[3].at.Sub(asked[2].at))
		}
		r.mirrors(40)
	})
}

func TestRateAndConcurrency(t *testing.T) {
	names := sim.Names("d", 40)
	inRig(t, byDevice+listOf(names)+"since: 3h\nrate: 10/s\nconcurrency: 3", func(r *rig) {
		r.fleet(names)
		var inProgress, crowded, over atomic.Int64
		r.SetFault(func(http.ResponseWriter, *http.Request) bool {
			defer inProgress.Add(-1)
			if n := inProgress.Add(1); n == 3 {
				crowded.Add(1)
			} else if n > 3 {
				over.Add(1)
			}
			time.Sleep(time.Second)
			return false
		})
		r.once()
		if crowded.Load() == 0 || over.Load() > 0 {
			t.Errorf("%d requests were the third in progress, and %d a later one", crowded.Load(), over.Load())
		}
		for asked := r.requests(); len(asked) > 1; asked = asked[1:] {
			if gap := asked[1].at.Sub(asked[0].at); gap < 99*time.Millisecond {
				t.Fatalf("two requests %s apart", gap)
			}
		}
	})
}

func TestARequestThatHangsTimesOut(t *testing.T) {
	inRig(t, byDevice+"devices: [a]\ntimeout: 5s", func(r *rig) {
		r.SetFault(func(_ http.ResponseWriter, req *http.Request) bool {
			<-req.Context().Done()
			return true
		})
		r.onceFails("timeout of 5s")
	})
}

func TestAPlatformThatRefusesLongWindows(t *testing.T) {
	inRig(t, byDevice+"devices: [a]\nsince: 60d", func(r *rig) {
		r.Publish(series("a", 200, 7*time.Hour, ago(0))...)
		r.failWith(http.StatusBadRequest, func(req *http.Request) bool {
			from, _ := time.Parse(time.RFC3339, req.FormValue("start"))
			to, _ := time.Parse(time.RFC3339, req.FormValue("end"))
			return to.Sub(from) > 3*day
		})
		r.once()
		r.mirrors(200)
	})
}

func TestDiscoveryIsRefreshedAndOutlived(t *testing.T) {
	inRig(t, byDevice+`devices: {url: "http://platform.test/devices", records: ".data[]", refresh: 10m}`, func(r *rig) {
		r.Publish(series("a", 3, time.Hour, ago(0))...)
		stop := r.serve(poll.Part{})
		pass(time.Minute)
		r.Publish(series("b/1", 3, time.Hour, ago(0))...)
		pass(10 * time.Minute)
		r.mirrors(6)
		stop()

		r.failWith(http.StatusInternalServerError, func(req *http.Request) bool { return req.URL.Path == "/devices" })
		r.Publish(sim.Row{Device: "b/1", Time: ago(0)})
		r.onceFails("list the devices")
		r.mirrors(7)
		if status := r.status(); status.Devices != 2 || status.ListError == "" {
			t.Errorf("status %+v", status)
		}
	})
}

func TestColumnsOfADeviceFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "devices.csv")
	write := func(text string) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("\ufeffOur sites\r\n\r\nID;Site Code;Period\r\n007;n&1;10m\r\n")
	inRig(
		t,
		"url: http://platform.test/{device}?site={device.site_code}\ntime: .t\npolicy: fixed\ndevices: "+file,
		func(r *rig) {
			r.answer("application/json", "[]")
			r.serve(poll.Part{})
			pass(25 * time.Minute)
			if asked := r.requests(); len(asked) != 3 || asked[0].URL.RequestURI() != "/007?site=n%261" {
				t.Fatalf("asked %d times, first for %s", len(asked), asked[0].URL)
			}
			write("id,site_code,period\n008,s,soon\n")
			pass(10 * time.Minute)
			if asked := r.requests(); len(asked) != 1 || !strings.Contains(r.status().ListError, "line 2") {
				t.Fatalf("with a bad file: asked %d times, status %+v", len(asked), r.status())
			}
			write("id,site_code\n008,s\n")
			pass(30 * time.Minute)
			if asked := r.requests(); asked[len(asked)-1].URL.Path != "/008" {
				t.Errorf("last asked for %s", asked[len(asked)-1].URL)
			}
		},
	)
}

func TestWhatARequestLooksLike(t *testing.T) {
	const base = "time: .t\ndevice: .d\nsince: 1h\ntimezone: Asia/Shanghai\n"
	for settings, want := range map[string]string{
		`url: http://p.test/{device}?q={device}&from={from}&x=a b` + "\ndevices: ['a/b &?']":                                       `GET /a%2Fb%20&%3F?q=a%2Fb%20%26%3F&from=2000-01-01T10%3A00%3A00Z&x=a%20b  `,
		"url: http://p.test/?from={from}&to={to}\ntime_format: date":                                                               `GET /?from=2000-01-01&to=2000-01-02  `,
		"url: http://p.test/{from:%Y/%m}?to={to:unix_ms}&c={cursor}\npaging: {cursor: empty}":                                      `GET /2000%2F01?to=946728000000  `,
		"url: http://p.test/\nform: {at: '{from}', n: a b}\ntime_format: datetime":                                                 `POST / application/x-www-form-urlencoded at=2000-01-01%2018%3A00%3A00&n=a+b`,
		`url: http://p.test/` + "\n" + `json: {ids: ["{devices}"], n: 1}` + "\n" + `devices: [1, 'a"b']`:                           `POST / application/json {"ids":["1","a\"b"],"n":1}`,
		`url: http://p.test/` + "\n" + `body: '{"ids":{devices},"from":{from:unix},"to":{to}}'` + "\n" + `devices: [1, '2,"x":3']`: `POST / application/json {"ids":[1,"2,\"x\":3"],"from":946720800,"to":"2000-01-01T12:00:00Z"}`,
		"url: http://p.test/\nbody: <id>{device}</id>\ndevices: [a<b]":                                                             `POST / text/xml; charset=utf-8 <id>a&lt;b</id>`,
	} {
		inRig(t, base+settings, func(r *rig) {
			r.answer("application/json", "[]")
			r.once()
			first := r.requests()[0]
			body, _ := io.ReadAll(first.Body)
			got := fmt.Sprintf(
				"%s %s %s %s", first.Method, first.URL.RequestURI(), first.Header.Get("Content-Type"), body,
			)
			if got != want {
				t.Errorf("%s\n got %s\nwant %s", settings, got, want)
			}
		})
	}
}

func TestPartsDivideDevicesAndRate(t *testing.T) {
	names := sim.Names("d", 20)
	inRig(t, byDevice+listOf(names)+"since: 3h\nrate: 2/s", func(r *rig) {
		r.fleet(names)
		for low, half := range map[bool]job.Share{true: 0xfff, false: 0xfff000} {
			r.serve(poll.Part{Share: half, Owns: func(device string) bool { return (len(device) == 2) == low }})
		}
		pass(4500 * time.Millisecond)
		if r.Requests() != 10 {
			t.Errorf("%d requests in 4.5 s", r.Requests())
		}
		pass(time.Minute)
		r.mirrors(40)
		if r.Requests() > 50 || r.status().Requests != int64(r.Requests()) {
			t.Errorf("%d requests, and status counts %d", r.Requests(), r.status().Requests)
		}
	})
}

func TestStatusShowsAReadingOlderThanSince(t *testing.T) {
	inRig(t, "url: http://platform.test/latest\ntime: .t", func(r *rig) {
		r.answer("application/json", `[{"t":"1999-01-01T00:00:00Z"}]`)
		r.once()
		if r.status().Newest.Year() != 1999 {
			t.Errorf("status %+v", r.status())
		}
	})
}

func TestADiscoveredDeviceNeedsNoColumns(t *testing.T) {
	for _, columns := range []string{`{site: .region}`, `{period: "\(.minutes)m"}`, `{site: (.region | ascii_downcase)}`, `{priority: "p\(.rank)"}`} {
		inRig(
			t,
			byDevice+`devices: {url: "http://platform.test/devices", records: ".data[]", columns: '`+columns+`'}`,
			func(r *rig) {
				r.Publish(series("a", 3, time.Hour, ago(0))...)
				r.serve(poll.Part{})
				pass(time.Minute)
				r.mirrors(3)
			},
		)
	}
}
