package api

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/client"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/storetest"
	"github.com/syncline/syncline/test/e2e"
)

func TestThePrintedNextStepsWork(t *testing.T) {
	for _, config := range []string{"", "listen: {tls: true}"} {
		n := e2e.NewNode(t, config)
		server, _ := n.Serve("--data", "it's here")
		steps, err := server.Await(`(?s)(export .*)\n  syncline sync`)
		if err != nil {
			t.Fatal(err)
		}
		lines := strings.Split(steps, "\n")
		want(t, shell(t, n, lines[0]+"\n"+lines[2]+" -sS"), `{"collections":[]}`)
		if err := server.Stop(); err != nil {
			t.Errorf("serve did not stop cleanly: %v", err)
		}
	}
}

func TestTokenMadeBeforeServeWorksUntilRevoked(t *testing.T) {
	n := e2e.NewNode(t, "listen: {tls: true}")
	secret := n.Run("token", "create", "gw-1", "--allow", "readings:rw:a,b:", "--allow", "*:r", "--expires", "2d")
	server, url := n.Serve()
	node, err := client.New(url, secret, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if err := node.Put(t.Context(), "readings", "a,b:1", []byte(`{"v":1}`)); err != nil {
		t.Fatal(err)
	}
	want(t, n.Run("get", "readings", "a,b:1"), `{"v":1}`)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	polled := make(chan error)
	go func() {
		for query := (client.LogQuery{Wait: 5 * time.Minute}); ; {
			page, err := node.Log(ctx, "prices", query)
			polled <- err
			if err != nil {
				return
			}
			query.After = page.Cursor
		}
	}()
	n.Run("put", "prices", "peak", "{}")
	if err := <-polled; err != nil {
		t.Fatal(err)
	}
	listed := n.Run("token", "list")
	n.Run("token", "revoke", "gw-1")
	if problem, is := errors.AsType[*client.Problem](<-polled); !is || problem.Status != http.StatusUnauthorized {
		t.Errorf("the long poll ended with %v", problem)
	}
	if !strings.Contains(listed, "readings:rw:a,b: *:r") || strings.Contains(listed+server.Output(), secret) {
		t.Errorf("token list printed %s", listed)
	}
	want(t, n.Run("token", "list", "--json"), "[]")
}

func TestAcceptedBatchSurvivesAKill(t *testing.T) {
	n := e2e.NewNode(t, "")
	release, err := storetest.OpenDir(t, filepath.Join(n.Dir, "syncline-data"), store.Options{}).
		ReadLock(t.Context(), "c")
	if err != nil {
		t.Fatal(err)
	}
	server, url := n.Serve()
	admin := asAdmin(n, url)
	location := shell(t, n, admin+`api -X PUT -H 'Prefer: respond-async' $NODE/c/transactions \
		-d '{"entries":[{"itemId":"a","data":{"v":1}}]}' | jq -r .outcomeURI`)
	server.Kill()
	release()
	n.Fail("no record", "get", "c", "a")

	_, restarted := n.Serve()
	e2e.Eventually(t, "the batch is applied", func() bool {
		return shell(t, n, admin+"api "+strings.Replace(location, url, restarted, 1)) == `{"written":1,"unchanged":0}`
	})
	want(t, n.Run("get", "c", "a"), `{"v":1}`)
}

func TestCurlFollowsEveryItemURI(t *testing.T) {
	n := e2e.NewNode(t, "")
	var all []string
	for _, id := range []string{"a+b", "a b", "a/b", "..", ".", "é", "a/../b", "{a,b}", "[1-2]"} {
		all = append(all, `{"id":"`+id+`","n":9223372036854775807}`)
		n.Run("put", "c", id, all[len(all)-1])
	}
	_, url := n.Serve()
	want(t, shell(t, n, asAdmin(n, url)+`api $NODE/c/transactions | jq -r '.entries[].itemURI' | while read -r uri; do
		api "$uri"; echo
	done`), strings.Join(all, "\n"))
}

func TestMistakesNameTheirCause(t *testing.T) {
	for config, cause := range map[string]string{
		"listen: 7380":                             "HOST:PORT",
		"listen: {cert: a.pem}":                    "listen.key",
		"listen: {cert: a.pem, key: b.pem}":        "a.pem",
		"listen: {url: hub.test}":                  "listen.url",
		"listen: {tls: true, insecure_http: true}": "contradicts",
	} {
		e2e.NewNode(t, config).Fail(cause, "check")
	}
	n := e2e.NewNode(t, "")
	_, url := n.Serve()
	e2e.NewNode(t, "").Fail("--listen", "serve", "--listen", strings.TrimPrefix(url, "http://"))
	n.Fail("HOST:PORT", "serve", "--listen", url)
	n.Fail("give --admin, --allow or --monitor", "token", "create", "a")
	n.Fail("r, w or rw", "token", "create", "a", "--allow", "readings")
	n.Fail("not a token name", "token", "create", "a b", "--admin")
	n.Fail("token list", "token", "revoke", "a")
}
