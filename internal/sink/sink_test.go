package sink_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/sink"
	"github.com/syncline/syncline/internal/sink/sinktest"
	"github.com/syncline/syncline/internal/store/storetest"
)

// memory is a destination that refuses rows with "bad" in them.
type memory struct {
	mu sync.Mutex
	// fail, if set, may fail a batch of the given size.
	fail  func(size int) error
	log   []string
	rows  map[string]string
	tries []time.Time
	// open counts the sessions that have not been closed.
	open atomic.Int64
}

func (m *memory) String() string { return "memory" }
func (m *memory) Close()         { m.open.Add(-1) }

func (m *memory) Open(context.Context, string) (sink.Session, error) {
	m.open.Add(1)
	return m, nil
}

func (m *memory) Encode(_ context.Context, in *sink.Input) (sink.Row, error) {
	return sink.Row{in.Value.JSON()}, nil
}

func (m *memory) Send(_ context.Context, batch sink.Batch) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tries = append(m.tries, time.Now())
	if m.fail != nil {
		if err := m.fail(len(batch.Messages)); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(
		batch.Messages, func(m sink.Message) bool { return strings.Contains(fmt.Sprintf("%s", m.Rows), "bad") },
	) {
		return &sink.Refusal{Reason: errors.New("a bad row")}
	}
	for _, message := range batch.Messages {
		m.log = append(m.log, message.ID)
		for _, row := range message.Rows {
			m.rows[message.ID] = string(row[0])
		}
	}
	return nil
}

func (m *memory) setFailure(fail func(size int) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fail = fail
}

// newRig returns a sink into memory, on a store that works under a virtual clock.
func newRig(t *testing.T, keys string) (*sinktest.Rig, *memory) {
	r, m := sinktest.New(t, keys+" sql: {url: 'sqlite:unused'}"), &memory{rows: map[string]string{}}
	sinktest.Must(t, r.Node.Close())
	r.Node.Store = storetest.Open(t)
	r.Sink = sink.New(r.Spec, m, r.Node.Store, slog.New(slog.DiscardHandler))
	return r, m
}

const good, bad = `{"v":"good"}`, `{"v":"bad"}`

func TestOutageBacksOffAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, m := newRig(t, "")
		m.setFailure(func(int) error { return errors.New("down") })
		r.Put("a", good)
		began, stop := time.Now(), r.Start()
		time.Sleep(10 * time.Minute)
		r.Put("b", good)
		status := r.Report()
		if status.Backlog != 2 || status.LastError != "down" || !status.FailingSince.Equal(began) ||
			!status.WaitingSince.Equal(began) {
			t.Errorf("%+v", status)
		}
		m.setFailure(nil)
		time.Sleep(16 * time.Second)
		stop()
		sinktest.Equal(t, m.log, []string{"a", "b"})
		if status := r.Report(); !sinktest.CaughtUp(status) || len(m.tries) > 50 {
			t.Errorf("%d tries, %+v", len(m.tries), status)
		}
	})
}

func TestPauseThatIsAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, m := newRig(t, "")
		m.setFailure(func(int) error { return &sink.Busy{Reason: errors.New("busy"), Wait: time.Hour} })
		r.Put("a", good)
		stop := r.Start()
		time.Sleep(30 * time.Minute)
		other := sink.New(sink.Spec{Name: "other"}, m, r.Node.Store, slog.New(slog.DiscardHandler))
		sinktest.Must(t, other.Replay(t.Context(), time.Time{}))
		time.Sleep(time.Hour)
		synctest.Wait()
		sinktest.Equal(t, len(m.tries), 2)

		sinktest.Must(t, r.Replay(t.Context(), time.Time{}))
		synctest.Wait()
		stop()
		sinktest.Equal(t, len(m.tries), 3)
	})
}

func TestIdleConnectionIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, m := newRig(t, "")
		r.Put("a", good)
		stop := r.Start()
		time.Sleep(4 * time.Minute)
		sinktest.Equal(t, m.open.Load(), 1)
		time.Sleep(time.Hour)
		sinktest.Equal(t, m.open.Load(), 0)
		stop()
	})
}

func TestSlowLinkGetsSmallerBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, m := newRig(t, "")
		m.setFailure(func(size int) error { return map[bool]error{true: os.ErrDeadlineExceeded}[size > 10] })
		r.Put(sinktest.Series("r", 100, good)...)
		stop := r.Start()
		time.Sleep(5 * time.Minute)
		stop()
		sinktest.Equal(t, len(m.log), 100)
	})
}

func TestOtherIDsCostNoWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, m := newRig(t, "prefix: '{node}/',")
		r.Put("gw/a", good, "gw2/a", good)
		stop := r.Start()
		time.Sleep(time.Second)
		state := func() string {
			value, err := r.Node.Store.Cursor(t.Context(), "_sinks", "state/readings")
			sinktest.Must(t, err)
			return string(value)
		}
		before := state()
		r.Put("gw2/b", good)
		time.Sleep(time.Hour)
		sinktest.Equal(t, state(), before)
		r.Put("gw/b", good)
		time.Sleep(time.Second)
		stop()
		sinktest.Equal(t, m.log, []string{"gw/a", "gw/b"})
		through, err := r.Delivered(t.Context())
		sinktest.Must(t, err)
		sinktest.Equal(t, through, 4)

		r.Prefix = "gw"
		sinktest.Equal(t, r.Report().Backlog, 4)
	})
}

func TestLongRunOfRefusalsNeedsProof(t *testing.T) {
	r, m := newRig(t, "batch: 40,")
	r.Put(sinktest.Series("r", 30, bad)...)
	_ = r.Fail("every record tried is refused")
	r.WantAside()

	r.Put(sinktest.Series("s", 30, good)...)
	r.Deliver()
	sinktest.Equal(t, r.Report().SetAside, 30)
	sinktest.Equal(t, len(m.log), 30)
	sinktest.Equal(t, len(m.rows), 30)
}

func TestRefusalsOneByOneAreARunToo(t *testing.T) {
	r, _ := newRig(t, "")
	for i := range 10 {
		r.Put(fmt.Sprint(i), bad)
		r.Deliver()
	}
	r.Put("more", bad)
	_ = r.Fail("a bad row")
	sinktest.Equal(t, r.Report().SetAside, 10)
}

func TestRetryAndDismissByID(t *testing.T) {
	r, m := newRig(t, "")
	m.setFailure(func(int) error { return &sink.Refusal{Reason: errors.New("not yet")} })
	r.Put("a", good, "b", good, "c", good, "d", bad)
	r.Deliver()
	m.setFailure(nil)
	for _, id := range []string{"a", "d"} {
		_, err := r.Retry(t.Context(), id)
		sinktest.Must(t, err)
	}
	_, err := r.Dismiss(t.Context(), "c")
	sinktest.Must(t, err)
	r.Deliver()
	r.WantAside("b", "not yet", "d", "a bad row")
	sinktest.Equal(t, m.log, []string{"a"})
	if _, err := r.Retry(t.Context(), "a"); !errors.Is(err, job.ErrNotAside) {
		t.Errorf("retrying what was delivered: %v", err)
	}
}

func TestEndlessRowsAreSetAside(t *testing.T) {
	r, m := newRig(t, "rows: 'range(.n)',")
	r.Put("endless", `{"n":1e18}`, "one", `{"n":1}`, "wrong", `{"n":"x"}`)
	r.Deliver()
	r.WantAside("endless", "100000 rows", "wrong", "rows: ")
	sinktest.Equal(t, m.log, []string{"one"})
}

func TestLargeBacklogIsEstimated(t *testing.T) {
	r, _ := newRig(t, "")
	r.Put(sinktest.Series("r", 12_000, `{}`)...)
	sinktest.Equal(t, r.Report().Backlog, 12_000)
}

// Whatever fails and whatever is ordered, each record ends up delivered as it
// is now, or set aside.
func TestEveryRecordIsAccountedFor(t *testing.T) {
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			r, m := newRig(t, "batch: 8,")
			random, faults, model := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 1)), map[string]string{}
			m.setFailure(func(int) error { return map[int]error{0: errors.New("down")}[faults.IntN(15)] })
			stop := r.Start()
			for round := range 15 {
				var pairs []string
				quality := []string{"good", "bad"}[random.IntN(2)]
				for range random.IntN(25) {
					id := fmt.Sprint(random.IntN(40))
					model[id] = fmt.Sprintf(`{"%s":%d}`, quality, round)
					pairs = append(pairs, id, model[id])
				}
				r.Put(pairs...)
				switch random.IntN(6) {
				case 0:
					sinktest.Must(t, r.Replay(t.Context(), time.Time{}))
				case 1:
					_, err := r.Retry(t.Context())
					sinktest.Must(t, err)
				case 2:
					stop()
					stop = r.Start()
				}
				time.Sleep(time.Duration(random.IntN(500)) * time.Millisecond)
			}
			m.setFailure(nil)
			r.Put(sinktest.Series("proof", 8, good)...)
			time.Sleep(time.Minute)
			stop()
			var aside []string
			for _, id := range slices.Sorted(maps.Keys(model)) {
				if strings.Contains(model[id], "bad") {
					aside = append(aside, id, "a bad row")
				} else {
					sinktest.Equal(t, m.rows[id], model[id])
				}
			}
			r.WantAside(aside...)
		})
	}
}

func TestMistakesInTheConfiguration(t *testing.T) {
	for keys, want := range map[string]string{
		"collection: x":                                            "exactly one of sql, http and mqtt",
		"rows: '.[', sql: {url: 'sqlite:a'}":                       "rows: invalid jq",
		"sql: {url: 'oracle://h/db'}":                              "sql.url: must start with",
		"sql: {url: 'mysql://h'}":                                  "sql.url: needs a database",
		"sql: {url: 'sqlite:a', columns: {id: .x}}":                "columns.id: holds the record's id",
		"sql: {url: 'sqlite:a', columns: {a: {type: blob}}}":       "columns.a.type",
		"sql: {url: 'sqlite:a', index: [device]}":                  `index: "device" must be one of the columns`,
		"http: {url: 'http://h', tags: {a: .a}}":                   "format: must be influx",
		"http: {url: 'http://h/?precision=s', format: influx}":     "nanoseconds",
		"http: {url: 'http://h', format: influx, tags: {a: '.['}}": "tags.a: invalid jq",
		"mqtt: {url: 'mqtt://h', topic: 'a/#'}":                    "topic: cannot hold",
		"mqtt: {url: 'mqtt://h', topic: '{station}'}":              "topic: unknown placeholder",
		"mqtt: {url: 'mqtt://h', tls: {server_name: h}}":           "mqtts://",
	} {
		_, err := sinktest.Try(t, t.TempDir(), keys)
		sinktest.Contains(t, fmt.Sprint(err), "syncline.yaml:2: sinks.readings")
		sinktest.Contains(t, fmt.Sprint(err), want)
	}
}
