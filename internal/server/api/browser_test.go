package api

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/testkit/servers"
)

const followLinks = `<script type="module">
const get = async url => (await fetch(url, {headers: {Authorization: "Bearer " + location.hash.slice(1)}})).json();
let right = 0;
for (const entry of (await get("/c/transactions")).entries) {
	right += entry.itemId === (await get(entry.itemURI)).id;
}
document.body.textContent = right + " links lead to their record";
</script>`

func TestBrowserFollowsEveryItemURI(t *testing.T) {
	chromium := servers.Program(t, "chromium")
	page := func(w http.ResponseWriter, _ *rest.Request) error {
		w.Header().Set("Content-Type", "text/html")
		_, err := fmt.Fprint(w, followLinks)
		return err
	}
	c := start(
		t,
		rest.Feature{Routes: []rest.Route{{Method: http.MethodGet, Path: "/{$}", Access: rest.Public, Handle: page}}},
	)
	c.putAwkwardIDs()

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	browser := exec.CommandContext(ctx, chromium, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir="+t.TempDir(), "--virtual-time-budget=60000", "--dump-dom", c.url+"/#"+c.token)
	if os.Geteuid() == 0 {
		browser.Args = append(browser.Args, "--no-sandbox") // it refuses to start as root otherwise
	}
	dom, err := browser.Output()
	if err != nil || !strings.Contains(string(dom), fmt.Sprintf(">%d links lead", len(awkwardIDs))) {
		t.Errorf("%v: %s", err, dom)
	}
}
