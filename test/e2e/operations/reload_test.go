package operations

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/syncline/syncline/internal/testkit/proc"
	"github.com/syncline/syncline/test/e2e"
)

// served is a running node whose configuration a test changes.
type served struct {
	*e2e.Node
	t          *testing.T
	process    *proc.Process
	url, token string
}

const anyPort = "listen: 127.0.0.1:0\n"

func serve(t *testing.T, n *e2e.Node) *served {
	s := &served{Node: n, t: t, token: n.Run("token", "create", "me", "--admin"), process: n.Start("serve")}
	s.url = s.await(`listening on (\S+)`, 0)
	return s
}

// await returns the last group of a match in the output, after so many earlier ones.
func (s *served) await(pattern string, earlier int) string {
	s.t.Helper()
	var matches [][]string
	e2e.Eventually(s.t, "serve prints "+pattern, func() bool {
		matches = regexp.MustCompile(pattern).FindAllStringSubmatch(s.process.Output(), -1)
		return len(matches) > earlier
	})
	return matches[earlier][len(matches[earlier])-1]
}

// reload returns the log's line on the outcome.
func (s *served) reload(config string) string {
	s.t.Helper()
	if config != "" {
		s.WriteFile("syncline.yaml", config)
	}
	const outcome = `msg="(?:cannot reload|reloaded).*\n`
	earlier := len(regexp.MustCompile(outcome).FindAllString(s.process.Output(), -1))
	must(s.t, s.process.Cmd.Process.Signal(syscall.SIGHUP))
	return s.await(outcome, earlier)
}

func (s *served) wantStatus(want int, method, path, body string) {
	s.t.Helper()
	if got, answer := request(method, s.url+path, s.token, body); got != want {
		s.t.Errorf("%s %s: %d %s, want %d", method, path, got, answer, want)
	}
}

func flow(name, jq string) string {
	return fmt.Sprintf(
		"  %s:\n    trigger: {change: in}\n    services:\n      copy: {class: collect, reads: [in], writes: %[1]s, jq: '%s'}\n",
		name,
		jq,
	)
}

func TestReloadRestartsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	const copyAll = "{id, data}"
	s := serve(
		t, e2e.NewNode(t, anyPort+"flows:\n"+flow("same", copyAll)+flow("edited", copyAll)+flow("removed", copyAll)),
	)
	connection, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
	must(t, err)
	defer connection.Close()
	fmt.Fprintf(
		connection, "GET /added/transactions?wait=60 HTTP/1.1\r\nHost: node\r\nAuthorization: Bearer %s\r\n\r\n",
		s.token,
	)

	outcome := s.reload(
		anyPort + "flows:\n  # moved down a line\n" + flow("same", copyAll) +
			flow("edited", "{id, data: {edited: true}}") + flow("added", copyAll),
	)
	wantIn(t, outcome, "flow/edited", "flow/removed", "flow/added")
	if strings.Contains(outcome, "flow/same") {
		t.Errorf("an unchanged flow was restarted: %s", outcome)
	}
	s.Run("put", "in", "a", `{"n":1}`)
	for collection, want := range map[string]string{"same": `{"n":1}`, "added": `{"n":1}`, "edited": `{"edited":true}`} {
		e2e.Eventually(
			t, collection+" has run", func() bool { return strings.Contains(s.Run("export", collection), want) },
		)
	}
	answer, err := http.ReadResponse(bufio.NewReader(connection), nil)
	must(t, err)
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		t.Errorf("a request that was open across the reload got %s", answer.Status)
	}
	if _, flows := request(
		http.MethodGet, s.url+"/-/flows", s.token, "",
	); !strings.Contains(flows, `"added"`) ||
		strings.Contains(flows, `"removed"`) {
		t.Errorf("the API has the old flows: %s", flows)
	}
	s.Fail("", "get", "removed", "a")
	must(t, s.process.Stop())
}

func TestABadReloadChangesNothing(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	const small, record = "collections: {notes: {max_record: 10}}\n", `{"text":"more than ten bytes"}`
	s := serve(t, e2e.NewNode(t, anyPort))
	for config, want := range map[string]string{
		anyPort + "sorces: {}\n":                  "syncline.yaml:2: sorces",
		anyPort + "data: elsewhere\n":             "data: changes only with a restart",
		anyPort + "flows:\n" + flow("bad", "{{"):  "flows.bad",
		"listen: " + taken.Addr().String() + "\n": "address already in use",
	} {
		wantIn(t, s.reload(config+small), "cannot reload", want)
		s.wantStatus(http.StatusOK, http.MethodGet, "/-/healthy", "")
		if status, answer := request(http.MethodPut, s.url+"/notes/records/a", s.token, record); status/100 != 2 {
			t.Errorf("after %q: %d %s", config, status, answer)
		}
	}
	must(t, os.Remove(filepath.Join(s.Dir, "syncline.yaml")))
	wantIn(t, s.reload(""), "cannot reload", "no such file")

	wantIn(t, s.reload(anyPort+small), "reloaded")
	s.wantStatus(http.StatusRequestEntityTooLarge, http.MethodPut, "/notes/records/b", record)
}

func TestReloadMovesTheListener(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.NewNode(t, anyPort))
	address := strings.TrimPrefix(s.url, "http://")
	// The address is the node's own, so it must let go before it can bind.
	s.WriteFile("syncline.yaml", "listen: {address: '"+address+"', tls: true}\n")
	if outcome := s.reload(""); !strings.Contains(outcome, "reloaded") {
		t.Fatal(outcome)
	}
	if url := s.await(`listening on (\S+)`, 1); url != "https://"+address {
		t.Errorf("moved to %s", url)
	}
	wantIn(t, s.reload(anyPort), "reloaded")
	s.url = s.await(`listening on (\S+)`, 2)
	s.wantStatus(http.StatusOK, http.MethodGet, "/-/collections", "")
}

func TestReloadNoticesChangedFilesAndVariables(t *testing.T) {
	t.Parallel()
	hub := serve(t, e2e.NewNode(t, anyPort))
	hub.Run("put", "tariffs", "day", `{"price":3}`)
	n := e2e.NewNode(t, anyPort+"peers:\n  hub: {url: '"+hub.url+"', token_file: token, collections: ['${WANTED}']}\n")
	n.WriteFile("token", hub.token)
	n.WriteFile("syncline.env", "WANTED=other\n")
	edge := serve(t, n)
	if outcome := edge.reload(""); strings.Contains(outcome, "peer/hub") {
		t.Errorf("nothing changed, yet: %s", outcome)
	}
	n.WriteFile("token", hub.token+"\n")
	wantIn(t, edge.reload(""), "peer/hub")
	n.WriteFile("syncline.env", "\uFEFF# what to sync\r\n\r\nexport WANTED = \"tariffs\"\r\n")
	wantIn(t, edge.reload(""), "peer/hub")
	e2e.Eventually(t, "the tariff arrives", func() bool { return n.Try("", "get", "tariffs", "day").Code == 0 })
	n.WriteFile("syncline.env", "WANTED: secret\n")
	wantIn(t, edge.reload(""), "syncline.env:1: expected NAME=VALUE")
}
