package simulate_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/poll/schedule"
	"github.com/syncline/syncline/internal/source/poll/simulate"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/storetest"
	"github.com/syncline/syncline/internal/testkit/traces"
)

func run(
	t *testing.T, trace simulate.Trace, policy config.Policy, onQuery func(time.Time, *schedule.Query) error,
) simulate.Result {
	t.Helper()
	options := simulate.Options{OnQuery: onQuery}
	options.Settings = config.Schedule{Policy: policy, Lookback: new(config.Duration(3 * 24 * time.Hour))}
	result, err := simulate.Run(t.Context(), trace, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestThePolicyCannotSeeTheFuture(t *testing.T) {
	for _, character := range traces.Characters {
		whole, short := character.Generate(1, 2, 150*character.Period), simulate.Trace{}
		cut := whole["device-1"][len(whole["device-1"])/2].Available
		for name, readings := range whole {
			short[name] = slices.DeleteFunc(
				slices.Clone(readings), func(r simulate.Reading) bool { return r.Available > cut },
			)
		}
		queries := func(trace simulate.Trace) (log []string) {
			run(t, trace, config.PolicyAdaptive, func(at time.Time, q *schedule.Query) error {
				if at.UnixMilli() <= cut {
					log = append(log, fmt.Sprint(q.Devices, at, q.From, q.To))
				}
				return nil
			})
			return log
		}
		if all, early := queries(whole), queries(short); len(all) < 20 || !slices.Equal(all, early) {
			t.Errorf(
				"%s: %d queries before the cut, and %d others in the trace cut short", character.Name, len(all),
				len(early),
			)
		}
	}
}

func TestAdaptiveBeatsSlotsWhereverThereIsAPattern(t *testing.T) {
	for _, character := range traces.Characters {
		t.Run(character.Name, func(t *testing.T) {
			trace := character.Generate(2, 2, 600*character.Period)
			adaptive, slots := run(t, trace, config.PolicyAdaptive, nil), run(t, trace, config.PolicySlots, nil)
			// Each request also has the row in its margin.
			if adaptive.Lost+slots.Lost > 0 || adaptive.RowsPerReading()-adaptive.RequestsPerReading() > 20 {
				t.Errorf("adaptive: %+v\nslots: %+v", adaptive, slots)
			}
			gain := float64(slots.Requests) * slots.MeanLag / (float64(adaptive.Requests) * adaptive.MeanLag)
			if !character.Random && gain < 2 {
				t.Errorf(
					"requests times lag is only %.1f times lower\nadaptive: %+v\nslots: %+v", gain, adaptive, slots,
				)
			}
		})
	}
}

func TestExtraReportsCostFewRequests(t *testing.T) {
	for seed, character := range []traces.Character{
		{Period: time.Hour, Delay: time.Minute, Spells: 0.3, Extras: 1},
		{Period: time.Hour, Delay: 4 * time.Minute, Spells: 0.1, Extras: 2, Loss: 0.02},
		{Period: 30 * time.Minute, Delay: 90 * time.Second, Spells: 0.2, Extras: 1.2, Jitter: 10 * time.Second},
	} {
		trace := character.Generate(uint64(seed), 2, 600*character.Period)
		adaptive, slots := run(t, trace, config.PolicyAdaptive, nil), run(t, trace, config.PolicySlots, nil)
		if adaptive.Lost > 0 || adaptive.RequestsPerReading() > 1.55 || adaptive.MeanLag > slots.MeanLag {
			t.Errorf("%+v\nadaptive: %+v\nslots: %+v", character, adaptive, slots)
		}
	}
}

// At the usual price, slots is the fresher on these devices. The traces are long
// enough to make up for the first hours, in which the period is unknown.
func TestAdaptivePaysToBeAsFreshAsSlots(t *testing.T) {
	for seed, character := range []traces.Character{
		{
			Period: 10 * time.Minute, Delay: 40 * time.Second, Jitter: 30 * time.Second,
			Spells: 0.3, Lulls: 0.8, Rush: 0.7,
		},
		{Period: 5 * time.Minute, Delay: time.Minute, Spells: 0.2, Lulls: 0.9, Rush: 0.7, Restarts: 0.005},
		{Period: 20 * time.Minute, Delay: 5 * time.Second, Random: true},
	} {
		trace := character.Generate(uint64(seed), 2, 2000*character.Period)
		adaptive, slots := run(t, trace, config.PolicyAdaptive, nil), run(t, trace, config.PolicySlots, nil)
		costly := !character.Random && 2*adaptive.Requests > slots.Requests
		if adaptive.Lost > 0 || adaptive.MeanLag > slots.MeanLag || costly {
			t.Errorf("%+v\nadaptive: %+v\nslots: %+v", character, adaptive, slots)
		}
	}
}

const smallTrace = `device,measured_at,available_at
a,2026-03-02T00:00:00Z,2026-03-02T00:01:00Z
a,2026-03-02T01:00:00Z,2026-03-02T01:02:00Z
a,2026-03-02T02:00:00Z,2026-03-02T02:00:00Z
`

func read(t *testing.T, text string) simulate.Trace {
	t.Helper()
	trace, err := simulate.ReadTrace(strings.NewReader(text), time.UTC)
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

func TestResultsAndLogOfASmallTrace(t *testing.T) {
	var text bytes.Buffer
	log := simulate.NewLog(&text)
	got := run(t, read(t, smallTrace), config.PolicySlots, log.Write)
	// The first query, its backfill, then 0:36, 0:48, 1:00, 1:12, 1:36, 1:48 and 2:00.
	want := simulate.Result{
		Policy:   config.PolicySlots,
		Readings: 3,
		Requests: 9,
		Rows:     13,
		MeanLag:  200,
		P95Lag:   600,
		WorstLag: 600,
	}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if err := log.Flush(); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(text.String()), "\n")
	if lines[0] != "device,at,from,to" ||
		lines[1] != "a,2026-03-02T00:01:00Z,2026-02-28T23:00:00Z,2026-03-02T00:01:00Z" ||
		!strings.HasPrefix(lines[len(lines)-1], "a,2026-03-05T02:00:00Z,") {
		t.Errorf("the log runs from %q to %q", lines[:2], lines[len(lines)-1])
	}
}

func TestTheLogHoldsNoFormula(t *testing.T) {
	var text bytes.Buffer
	log := simulate.NewLog(&text)
	err := log.Write(time.Time{}, &schedule.Query{Devices: []string{"=1+1", "+SUM(A1)", "+8613800000000"}})
	if err != nil || log.Flush() != nil || !regexp.MustCompile(`\n'=1.*\n'\+SUM.*\n\+86`).Match(text.Bytes()) {
		t.Errorf("%v: %s", err, &text)
	}
}

func TestAFirstUploadIsFetchedHoweverOldItIs(t *testing.T) {
	got := run(t, read(t, smallTrace+"a,2025-12-01T00:00:00Z,2026-03-02T00:01:00Z\n"), config.PolicyAdaptive, nil)
	if got.Lost != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestATraceAsASpreadsheetSavesIt(t *testing.T) {
	saved := "\ufeffRiver gauges\r\n\r\nAvailable At;Device;Measured At\r\n" +
		"2026-03-02 00:01;a;2026-03-02 00:00\r\n;;\r\n2026-03-02 01:02;a ;2026-03-02 01:00\r\n2026-03-02 02:00;a;2026-03-02 02:00\r\n"
	if got, want := read(t, saved), read(t, smallTrace); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestABadTraceNamesItsMistake(t *testing.T) {
	for text, want := range map[string]string{
		"device,measured_at\na,2026-03-02T00:00:00Z\n":        "available_at",
		"device,measured_at,available_at\n":                   "no readings",
		smallTrace + "a,soon,2026-03-02T02:00:00Z\n":          "line 5: measured_at",
		smallTrace + "a,2026-03-02 03:00,2026-03-02 03:00\n":  "zone",
		smallTrace + ",2026-03-02T03:00Z,2026-03-02T03:00Z\n": "line 5: the device is empty",
	} {
		if _, err := simulate.ReadTrace(
			strings.NewReader(text), nil,
		); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestATraceFromACollection(t *testing.T) {
	data := storetest.Open(t)
	measured := time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)
	_, err := data.Write(
		t.Context(),
		"river",
		store.Change{
			ID:        "a/1",
			Data:      []byte(`{"device":"a","time":"2026-03-02T00:00:00Z","values":{}}`),
			UpdatedAt: measured.Add(time.Minute),
		},
		store.Change{ID: "note", Data: []byte(`{"text":"no reading"}`)},
	)
	if err != nil {
		t.Fatal(err)
	}
	for want, delay := range map[time.Duration]*time.Duration{time.Minute: nil, time.Second: new(time.Second)} {
		trace, err := simulate.FromCollection(t.Context(), data, "river", delay)
		if want := (simulate.Trace{"a": {{measured.UnixMilli(), measured.Add(want).UnixMilli()}}}); err != nil ||
			!reflect.DeepEqual(trace, want) {
			t.Errorf("got %v, %v; want %v", trace, err, want)
		}
	}
}

func TestTheChartIsWellFormedAndKeepsItsTitleText(t *testing.T) {
	var curves []simulate.Curve
	for _, policy := range config.Policies {
		var options simulate.Options
		options.Settings.Policy = policy
		curve, err := simulate.Sweep(t.Context(), read(t, smallTrace), options)
		if err != nil {
			t.Fatal(err)
		}
		curves = append(curves, curve)
	}
	var text bytes.Buffer
	if err := simulate.WriteSVG(&text, "<script>&.csv", curves); err != nil {
		t.Fatal(err)
	}
	var chart struct {
		Title string `xml:"title"`
		Lines []struct {
			Points []struct{} `xml:"circle"`
		} `xml:"g"`
	}
	if err := xml.Unmarshal(text.Bytes(), &chart); err != nil {
		t.Fatal(err)
	}
	if !strings.HasSuffix(chart.Title, "<script>&.csv") || len(chart.Lines) != 3 || len(chart.Lines[0].Points) != 5 {
		t.Errorf("the chart holds %+v", chart)
	}
}

func FuzzReadTrace(f *testing.F) {
	f.Add("device,measured_at,available_at\na,2026-03-02T00:00:00Z,2026-03-02T00:01:00.0005Z\n")
	f.Add("\ufeffAvailable_At;Device;Measured_At\r\n1772409660;\"a\";2026-03-02 00:00\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		trace, err := simulate.ReadTrace(strings.NewReader(text), time.UTC)
		if err == nil && (trace.Readings() == 0 || trace[""] != nil) {
			t.Errorf("accepted %v", trace)
		}
	})
}
