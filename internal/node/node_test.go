package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/sqlite"
)

var silent = slog.New(slog.DiscardHandler)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site is a directory with a node's configuration, and a platform without readings.
type site struct{ dir, platform string }

func newSite(t *testing.T) site {
	platform := httptest.NewServer(
		http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "[]") }),
	)
	t.Cleanup(platform.Close)
	return site{t.TempDir(), platform.URL}
}

// config takes each source as NAME=PERIOD.
func (s site) config(node string, sources ...string) Loader {
	text := "node: " + node + "\ndata: data\nlisten: 127.0.0.1:0\nsources:\n"
	for _, source := range sources {
		name, period, _ := strings.Cut(source, "=")
		text += fmt.Sprintf("  %s: {url: '%s', time: .t, period: %s}\n", name, s.platform, period)
	}
	return func() (*config.Config, error) {
		return config.Parse(filepath.Join(s.dir, "syncline.yaml"), []byte(text))
	}
}

func open(t *testing.T, load Loader, log *slog.Logger) *Node {
	cfg, err := load()
	must(t, err)
	n, err := Open(cfg, log)
	must(t, err)
	t.Cleanup(func() { _ = n.Close() })
	return n
}

// reloadLines passes on what the log says of reloads.
type reloadLines chan string

func (lines reloadLines) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "reload") {
		lines <- string(line)
	}
	return len(line), nil
}

func TestAReloadStopsAndStartsOnlyWhatChanged(t *testing.T) {
	s, lines, reloads := newSite(t), make(reloadLines, 16), make(chan Loader)
	n := open(t, s.config("edge", "same=1h", "changed=1h", "removed=1h"), slog.New(slog.NewTextHandler(lines, nil)))
	n.Reloads = reloads
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- n.Serve(ctx) }()

	next := s.config("edge", "same=1h", "changed=2h", "added=1h")
	for _, step := range []struct {
		load Loader
		want string
	}{
		{next, `source/changed source/removed]" started="[source/changed source/added`},
		{s.config("edge", "same=soon"), "the running configuration stays"},
		{s.config("renamed", "same=1h"), "changes only with a restart"},
		{next, "stopped=[] started=[]"},
	} {
		select {
		case reloads <- step.load:
		case err := <-ended:
			t.Fatalf("Serve ended with %v", err)
		}
		if line := <-lines; !strings.Contains(line, step.want) || strings.Contains(line, "source/same") {
			t.Errorf("the log has %s, want %s", line, step.want)
		}
	}
	// A source's job holds its lease for as long as it runs.
	_, release, err := n.Store.TryLease(ctx, "source/removed")
	must(t, err)
	release()
	stop()
	must(t, <-ended)
}

func TestAFailedJobIsRestartedWithoutDisturbingTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &process{node: &Node{Config: config.Default(), Log: silent}, tasks: map[string]*task{}, ctx: t.Context()}
		starts := make(chan string, 16)
		failing := func(name string, failures int) job.Job {
			return job.Job{Name: name, Run: func(ctx context.Context) error {
				starts <- name
				if failures == 0 {
					<-ctx.Done()
				}
				failures--
				return errors.New("broken")
			}}
		}
		s.reconcile([]job.Job{failing("sink/shaky", 2), failing("sink/sound", 0)})
		time.Sleep(time.Hour)
		s.reconcile(nil)
		close(starts)
		counts := map[string]int{}
		for name := range starts {
			counts[name]++
		}
		if counts["sink/shaky"] != 3 || counts["sink/sound"] != 1 {
			t.Errorf("the jobs were started %v times", counts)
		}
	})
}

func TestADamagedCollectionIsOneProblemAndTheRestIsReported(t *testing.T) {
	load := newSite(t).config("edge", "sound=1h", "damaged=1h")
	before := open(t, load, silent)
	for _, collection := range []string{"damaged", "sound"} {
		must(t, before.Store.Update(t.Context(), collection, func(tx *store.Tx) error {
			_, err := tx.Write(store.Change{ID: "a", Data: []byte("1")})
			return err
		}))
	}
	must(t, before.Close())
	file := filepath.Join(string(before.Config.Data), sqlite.FileName("damaged"))
	must(t, os.WriteFile(file, []byte(strings.Repeat("not a database", 1000)), 0o600))

	status, err := open(t, load, silent).Status(t.Context())
	must(t, err)
	if len(status.Problems) != 1 || status.Problems[0].Subject != "collection damaged" {
		t.Errorf("the problems are %+v", status.Problems)
	}
	if len(status.Sources) != 1 || len(status.Collections) != 1 || status.Collections[0].Name != "sound" {
		t.Errorf("the rest is reported as %+v and %+v", status.Sources, status.Collections)
	}
}
