package sync

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/testkit/proc"
	"github.com/syncline/syncline/internal/testkit/servers"
	"github.com/syncline/syncline/test/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// join serves a hub, and returns an edge that has its token in SYNCLINE_TOKEN.
func join(t *testing.T, hubConfig string, allow ...string) (hub, edge *e2e.Node, url string) {
	t.Parallel()
	hub, edge = e2e.NewNode(t, hubConfig), e2e.NewNode(t, "")
	edge.Env = []string{"SYNCLINE_TOKEN=" + hub.Run(append([]string{"token", "create", "gw-1"}, allow...)...)}
	_, url = hub.Serve()
	return hub, edge, url
}

func has(n *e2e.Node, collection, id string) func() bool {
	return func() bool { return n.Try("", "get", collection, id).Code == 0 }
}

func status(n *e2e.Node) (s node.Status) {
	n.JSON(&s, "status")
	return s
}

func match(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("want %s in:\n%s", pattern, text)
	}
}

func TestOneURLAndOneTokenJoinAnEdgeOverTLS(t *testing.T) {
	hub, edge, url := join(t, "listen: {tls: true}", "--allow", "readings:rw:gw-1/", "--allow", "prices:r")
	hub.Run("put", "prices", "peak", `{"eur":0.31}`)
	edge.Run("put", "readings", "gw-1/a", `{"level":2}`)
	match(t, hub.Run("status"), `gw-1 +not connected +never +- +1 of prices`)
	match(
		t, edge.Fail("2 records differ", "verify", url).Stdout,
		`(?s)prices "peak": only on the peer.*readings "gw-1/a": only here`,
	)

	match(
		t, edge.Run("sync", url),
		`(?s)prices +0 +1 +nothing +all.*readings +1 +0 +gw-1/\* +gw-1/\*.*Synced with https://`,
	)
	match(t, edge.Run("verify", url), "Equal to https://")
	match(t, hub.Run("status"), `gw-1 +not connected .* nothing`)
	if onHub, onEdge := hub.Run("export", "readings"), edge.Run("export", "readings"); onHub != onEdge {
		t.Errorf("the hub has %s and the edge %s", onHub, onEdge)
	}

	hub.Run("put", "prices", "night", `{"eur":0.12}`)
	match(t, edge.Run("verify", url, "--repair"), "Equal to")
	edge.Fail(`may not write collection "prices"`, "sync", url, "prices", "--direction", "push")
	edge.Run("sync", "--forget", url)
	if peers := status(edge).Peers; len(peers) != 0 {
		t.Errorf("still known: %+v", peers)
	}
}

func TestRefusedRecordAndSkewAreReported(t *testing.T) {
	hub, edge, url := join(t, "collections: {readings: {max_record: 100}}", "--admin")
	edge.Run("put", "readings", "large", fmt.Sprintf(`{"text":%q}`, strings.Repeat("x", 200)))
	edge.Try(`{"id":"early","updatedAt":"2099-01-01T00:00:00Z","data":{}}`, "import", "readings", "-")
	result := edge.Fail(`readings "large" was refused by the peer`, "sync", url)
	match(t, result.Stderr, `clock skew: readings "early" is dated 2099`)
	if result.Code != 4 || !has(hub, "readings", "early")() {
		t.Errorf("the other record should arrive, and the exit code be 4: %s", result)
	}
	match(t, fmt.Sprint(status(edge).Problems), `1 record is set aside, such as readings "large"`)
	match(t, fmt.Sprint(status(hub).Problems), `edge gw-1 clock skew`)
	edge.Run("put", "readings", "large", `{}`)
	edge.Run("sync", url)
}

func TestServeFollowsItsPeerThroughCrashesOfBoth(t *testing.T) {
	t.Parallel()
	hub := e2e.NewNode(t, "")
	hubProcess, url := hub.Serve()
	relay := servers.NewProxy(t, strings.TrimPrefix(url, "http://"))
	edge := e2e.NewNode(t, `
node: gw-1
peers:
  hub:
    url: http://`+relay.Addr()+`
    token_file: hub.token
    collections:
      readings: push
      settings: {direction: pull, prefix: "{node}/"}
`)
	edge.WriteFile("hub.token", "\uFEFF"+hub.Run("token", "create", "gw-1", "--allow", "*:rw")+"\r\n")
	edge.Run("put", "readings", "first", `{}`)
	edge.Run("put", "private", "a", `{}`)
	if p := status(edge).Peers[0]; p.Records != 1 || !p.LastSuccess.IsZero() {
		t.Errorf("before any contact: %+v", p)
	}
	edgeProcess, _ := edge.Serve()
	hub.Run("put", "settings", "gw-17/mode", `{}`)
	hub.Run("put", "settings", "gw-1/mode", `{}`)
	e2e.Eventually(t, "the setting arrives", has(edge, "settings", "gw-1/mode"))

	hubProcess.Kill()
	edge.Run("put", "readings", "while-down", `{}`)
	e2e.Eventually(
		t, "status tells of the outage",
		func() bool { return strings.Contains(fmt.Sprint(status(edge).Problems), "peer hub cannot sync") },
	)
	edgeProcess.Kill()
	edge.Serve()
	_, url = hub.Serve()
	relay.Retarget(strings.TrimPrefix(url, "http://"))
	e2e.Eventually(t, "the backlog arrives", has(hub, "readings", "while-down"))
	e2e.Eventually(t, "status is clear", func() bool {
		s := status(edge)
		return len(s.Problems) == 0 && s.Peers[0].Following && s.Peers[0].Records == 0
	})
	edge.Run("sync", "http://"+relay.Addr()) // by its URL, the peer keeps its limits
	edge.Fail("can only narrow", "sync", "hub", "readings", "--direction", "both")
	if has(edge, "settings", "gw-17/mode")() || has(hub, "private", "a")() {
		t.Error("a record that was not selected has crossed")
	}
}

func TestRevokingATokenEndsItsFollower(t *testing.T) {
	hub, edge, url := join(t, "", "--allow", "prices:r")
	follower := edge.Start("sync", url, "--follow")
	hub.Run("put", "prices", "before", `{}`)
	e2e.Eventually(t, "the price arrives", has(edge, "prices", "before"))
	hub.Run("token", "revoke", "gw-1")
	if !proc.Until(follower.Exited) || follower.Err == nil {
		t.Fatal("the follower did not fail")
	}
	match(t, follower.Output(), "401")
}

func TestMistakesAreNamed(t *testing.T) {
	hub, edge, url := join(t, "", "--admin")
	hub.Fail("no token", "sync", url)
	edge.Fail("configure one under peers", "sync")
	edge.Fail("neither a URL", "sync", "hub.example:7380")
	edge.Fail(`--direction: "up" is not one of push, pull, both`, "sync", url, "--direction", "up")
	edge.Fail("--heartbeat must be", "sync", url, "--follow", "--heartbeat", "1h")
	edge.Fail("not a collection name", "sync", url, "_tokens")

	secret := strings.TrimPrefix(edge.Env[0], "SYNCLINE_TOKEN=")
	for want, peer := range map[string]string{
		"peers.hub.url: is required":                    "token: " + secret,
		"peers.hub.token: give either":                  "url: " + url,
		"peers.hub.token: not a Syncline token":         "url: " + url + ", token: abc",
		"peers.hub.token_file: read the token":          "url: " + url + ", token_file: missing",
		"peers.hub.url: http://hub.example: plain HTTP": "url: http://hub.example, token: " + secret,
		"peers.hub.collections.readings":                "url: " + url + ", token: " + secret + ", collections: {readings: up}",
	} {
		edge.WriteFile("syncline.yaml", "peers: {hub: {"+peer+"}}")
		if result := edge.Fail(want, "check"); strings.Contains(result.Stderr, secret) {
			t.Errorf("the token is shown: %s", result)
		}
	}
}
