//go:build unix

package cluster_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/syncline/syncline/internal/testkit/servers"
	"github.com/syncline/syncline/test/e2e"
)

func TestNodesThatStartTogetherShareTokensAndWakeEachOthersLongPolls(t *testing.T) {
	t.Parallel()
	hub := e2e.NewNode(t, onPostgres(servers.Postgres(t)))
	for range 3 {
		hub.Start("serve", "--listen", "127.0.0.1:0")
	}
	_, url := hub.Serve()
	token := hub.Run("token", "create", "reader", "--allow", "c:r")
	answer := make(chan string)
	go func() {
		_, body := get(t, url+"/c/transactions?wait=60&include=data", token)
		answer <- body
	}()
	hub.Run("put", "c", "a", `{"v":9223372036854775807,"a":1.10}`)
	if body := <-answer; !strings.Contains(body, `{"v":9223372036854775807,"a":1.10}`) {
		t.Errorf("the long poll got %s", body)
	}
}

func TestAHubAnswers503WhileItsDatabaseRestarts(t *testing.T) {
	t.Parallel()
	database := servers.StartPostgres(t)
	hub := e2e.NewNode(t, onPostgres(database.URL()))
	hub.Run("put", "c", "a", `{}`)
	token := hub.Run("token", "create", "edge", "--admin")
	_, url := hub.Serve()
	edge := e2e.NewNode(t, "")
	edge.Env = []string{"SYNCLINE_TOKEN=" + token}
	edge.Start("sync", url, "--follow")
	e2e.Eventually(t, "the edge follows", func() bool { return edge.Try("", "get", "c", "a").Code == 0 })

	database.Crash()
	if status, body := get(t, url+"/c/records/a", token); status != http.StatusServiceUnavailable {
		t.Errorf("got %d: %s", status, body)
	}
	edge.Run("put", "c", "during", `{}`)
	database.Start()
	hub.Run("put", "c", "after", `{}`)
	e2e.Eventually(t, "both writes arrive", func() bool {
		status, _ := get(t, url+"/c/records/during", token)
		return status == http.StatusOK && edge.Try("", "get", "c", "after").Code == 0
	})
}

func TestEdgesRefillAReplicaThatWasBehind(t *testing.T) {
	t.Parallel()
	primary := servers.StartPostgres(t)
	address := servers.NewProxy(t, primary.Addr)
	hub := e2e.NewNode(t, onPostgres(servers.PostgresURL(address.Addr())))
	edge := e2e.NewNode(t, "")
	edge.Env = []string{"SYNCLINE_TOKEN=" + hub.Run("token", "create", "edge", "--admin")}
	_, url := hub.Serve()
	edge.Run("put", "c", "replicated", `{}`)
	hub.Run("put", "c", "tariff", `{"v":1}`)
	edge.Run("sync", url)

	replica := primary.Replica()
	edge.Run("put", "c", "lost from the edge", `{}`)
	hub.Run("put", "c", "lost from the hub", `{}`)
	hub.Run("put", "c", "tariff", `{"v":"lost"}`)
	edge.Run("sync", url)

	primary.Crash()
	replica.Promote()
	address.Retarget(replica.Addr)
	for _, id := range []string{"new 1", "new 2", "new 3", "tariff"} {
		hub.Run("put", "c", id, `{"v":"new"}`)
	}
	e2e.Eventually(t, "the hub is back and refilled", func() bool {
		return edge.Try("", "sync", url).Code == 0 && hub.Run("export", "c") == edge.Run("export", "c")
	})
	if got := hub.Run("export", "c"); lines(got) != 7 {
		t.Errorf("the hub holds:\n%s", got)
	}
	if got := hub.Try("", "conflicts", "c").Stdout; !strings.Contains(got, `{"v":"lost"}`) {
		t.Errorf("the tariff that the replica never saw is not in conflict: %s", got)
	}
}

func TestMigrateKeepsVersionsCursorsAndTokens(t *testing.T) {
	t.Parallel()
	hub, edge := e2e.NewNode(t, ""), e2e.NewNode(t, "")
	edge.Env = []string{"SYNCLINE_TOKEN=" + hub.Run("token", "create", "edge", "--allow", "c:rw")}
	serve, url := hub.Serve()
	hub.Run("put", "c", "gone", `{}`)
	hub.Run("delete", "c", "gone")
	edge.Run("put", "c", "a", `{"v":1}`)
	edge.Run("sync", url)
	before := hub.Run("export", "c")

	hub.WriteFile("syncline.yaml", onPostgres(servers.Postgres(t)))
	hub.Fail("stop it first", "migrate")
	if err := serve.Stop(); err != nil {
		t.Fatal(err)
	}
	hub.Run("migrate")
	hub.Run("migrate")
	if after := hub.Run("export", "c"); after != before {
		t.Errorf("got %s, want %s", after, before)
	}
	hub.Run("put", "c", "a", `{"v":2}`)
	hub.Serve("--listen", strings.TrimPrefix(url, "http://"))
	edge.Run("sync", url)
	edge.Run("verify", url)
	if got := edge.Run("get", "c", "a") + edge.Run("conflicts", "c"); got != `{"v":2}` {
		t.Errorf("the edge has %s", got)
	}
}
