package poll_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/source/poll"
)

func TestRowsThatCannotBeStoredAreKeptAside(t *testing.T) {
	const settings = "url: http://platform.test/latest\ntime: .t\nkey: .k\n"
	inRig(t, settings, func(r *rig) {
		r.answer("application/json", `[{"t":"2000-01-01T01:00:00Z"},{"t":"soon"},{"t":"2000-01-01 10:00:00","v":"<a>"},
			{"t":"2000-01-01T03:00:00Z","k":"`+strings.Repeat("k", 600)+`"}]`)
		r.once()
		r.once()
		if len(r.stored()) != 1 || r.status().Aside != 3 {
			t.Fatalf("stored %v, and %d aside", r.stored(), r.status().Aside)
		}
		var causes string
		for rows, err := range r.source.ListAside(r.Context()) {
			causes += fmt.Sprint(err)
			for _, row := range rows {
				causes += row.Cause + "\n"
			}
		}
		for _, want := range []string{"soon", "timezone", "the limit is"} {
			if !strings.Contains(causes, want) {
				t.Errorf("no cause mentions %q:\n%s", want, causes)
			}
		}

		r.answer("application/json", `[]`)
		r.configure(settings + "timezone: Asia/Shanghai")
		r.once()
		if got := r.stored()["river/2000-01-01T02:00:00.000Z"]; got != `{"t":"2000-01-01 10:00:00","v":"<a>"}` ||
			r.status().Aside != 2 {
			t.Errorf("after mending the configuration: stored %v, and %d aside", r.stored(), r.status().Aside)
		}
		if dropped, err := r.source.DropAside(r.Context()); dropped != 2 || err != nil || r.status().Aside != 0 {
			t.Errorf("dropped %d: %v", dropped, err)
		}
	})
}

// fillAside counts rows and bytes as set aside, without the time that it takes to store them.
func (r *rig) fillAside(rows, bytes int) {
	r.Helper()
	err := r.store.SetCursor(r.Context(), "river", r.source.Cursor("aside-count"), fmt.Append(nil, rows, bytes))
	if err != nil {
		r.Fatal(err)
	}
}

func TestAnUnusableRowThatKeepsChangingStopsNoReading(t *testing.T) {
	for _, c := range []struct{ rows, bytes, room int }{{job.MaxAside - 3, 0, 3}, {0, job.MaxAsideBytes - 1, 1}} {
		inRig(t, byDevice+"devices: [a]\nsince: 1h", func(r *rig) {
			r.fillAside(c.rows, c.bytes)
			r.SetFault(func(w http.ResponseWriter, _ *http.Request) bool {
				fmt.Fprintf(
					w, `{"data":[{"served":%d},{"ts":%d}]}`, r.Requests(), time.Now().Truncate(time.Hour).Unix(),
				)
				return true
			})
			r.serve(poll.Part{})
			pass(12*time.Hour + 59*time.Minute)
			status := r.status()
			if len(r.stored()) != 13 || status.Failing != 0 || int(status.Aside) != c.rows+c.room ||
				status.AsideOverflow.IsZero() {
				t.Errorf("stored %d readings, status %+v", len(r.stored()), status)
			}
		})
	}
}

func TestRowsThatFoundNoRoomAsideAreFetchedAgain(t *testing.T) {
	const settings = byDevice + "devices: [a]\nsince: 30d\nlookback: 1h\n"
	for _, name := range []string{"mended", "dropped"} {
		t.Run(name, func(t *testing.T) {
			inRig(t, settings+"values: .v", func(r *rig) {
				r.fillAside(job.MaxAside-2, 0)
				r.Publish(series("a", 1, time.Hour, ago(0))...)
				for i := range 20 {
					r.Publish(sim.Row{Device: "a", Time: ago(time.Duration(i+1) * day), Fields: `"other":1`})
				}
				if report := r.once(); report.Readings != 1 || report.Aside != 2 {
					t.Fatalf("report %+v", report)
				}
				r.configure(settings)
				if name == "dropped" {
					if _, err := r.source.DropAside(r.Context()); err != nil {
						t.Fatal(err)
					}
				}
				r.once()
				if status := r.status(); !status.AsideOverflow.IsZero() || len(r.stored()) != 21 {
					t.Errorf("stored %d readings, status %+v", len(r.stored()), status)
				}
			})
		})
	}
}
