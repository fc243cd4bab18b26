package api

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/storetest"
)

func TestLogPagesAndMovesChangedRecords(t *testing.T) {
	c := start(t)
	empty := c.list("/c/transactions")
	c.write("b", "a", "c")
	first := c.list("/c/transactions?limit=2&after="+empty.Cursor, "b", "a")
	c.do("PUT /c/records/b", `{"v":2}`).want(200)
	second := c.list("/c/transactions?limit=2&after="+first.Cursor, "c", "b")
	if !first.More || second.More || first.Restarted || second.Restarted {
		t.Errorf("first %+v, second %+v", first, second)
	}
	c.list("/c/transactions?after=" + second.Cursor)
}

func TestPageIsBoundedInBytes(t *testing.T) {
	c := start(t)
	large := `{"v":"` + strings.Repeat("x", 3<<20) + `"}`
	for i := range 4 {
		c.do(fmt.Sprintf("PUT /c/records/%d", i), large).want(201)
	}
	first := c.list("/c/transactions?include=data", "0", "1", "2")
	c.list("/c/transactions?include=data&after="+first.Cursor, "3")
}

func TestEarliestIsWhenThisNodeStoredTheChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := startOnPipes(t)
		c.write("early")
		time.Sleep(time.Hour)
		c.do(
			"PUT /c/transactions", `{"entries":[{"itemId":"late","updatedAt":"1999-01-01 08:00:00.5+0800","data":{}}]}`,
		).want(
			200,
		)

		c.list("/c/transactions?earliest=2000-01-01T00:00:00Z", "early", "late")
		c.list("/c/transactions?earliest=2000-01-01T09:00:00.000+08:00", "late")
		c.list("/c/transactions?earliest=2000-01-01T01:00:01Z")
		c.do("GET /c/transactions", "").want(200, `"updatedAt":"1999-01-01T00:00:00.5Z"`)
	})
}

func TestCursorStartsOverWhenItsScopeWidens(t *testing.T) {
	c := start(t)
	c.write("gw-1/a", "gw-17/a", "gw-2/a")
	narrow := c.as("narrow", "c:r:gw-1/").list("/c/transactions", "gw-1/a")
	wide := c.as("wide", "c:r:gw-1/", "c:r:gw-2/")

	widened := wide.list("/c/transactions?after="+narrow.Cursor, "gw-1/a", "gw-2/a")
	narrowed := wide.list("/c/transactions?prefix=gw-2/&after=" + widened.Cursor)
	if !widened.Restarted || narrowed.Restarted {
		t.Errorf("restarted: %v when widened, %v when narrowed", widened.Restarted, narrowed.Restarted)
	}
	wide.list("/c/transactions?after="+narrowed.Cursor, "gw-1/a", "gw-2/a")
	wide.list("/c/transactions?prefix=gw-17/")
}

func TestCursorStartsOverAfterARestore(t *testing.T) {
	live, copied := t.TempDir(), t.TempDir()
	yesterday := storetest.OpenDir(t, live, store.Options{})
	_, err := yesterday.Write(t.Context(), "c", store.Change{ID: "old", Data: record.Data("{}")})
	must(t, err)
	must(t, yesterday.Close())
	must(t, os.CopyFS(copied, os.DirFS(live)))
	open := func(dir string) caller {
		return startServer(
			t, newServer(storetest.OpenDir(t, dir, store.Options{})), ListenOptions{Address: "127.0.0.1:0"},
		)
	}

	before := open(live)
	before.write("lost")
	seen := before.list("/c/transactions", "old", "lost")
	restored := open(copied)
	restored.write("new", "newer")
	if page := restored.list("/c/transactions?after="+seen.Cursor, "old", "new", "newer"); !page.Restarted {
		t.Error("the page does not say that the log began again")
	}
}

func TestLongPollWakesOnlyForItsOwnIDs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := startOnPipes(t)
		gateway, began := c.as("gateway", "c:r:gw-1/"), time.Now()
		go func() {
			time.Sleep(time.Second)
			c.write("gw-2/a")
			time.Sleep(2 * time.Minute)
			c.write("gw-1/a")
			time.Sleep(time.Second)
			c.write("gw-2/b")
		}()
		page := gateway.list("/c/transactions?wait=4m", "gw-1/a")
		if waited := time.Since(began); waited != 121*time.Second {
			t.Errorf("woke after %v", waited)
		}

		began = time.Now()
		quiet := gateway.list("/c/transactions?wait=3600&after=" + page.Cursor)
		if waited := time.Since(began); waited != maxWait {
			t.Errorf("gave up after %v", waited)
		}
		if quiet.Cursor == page.Cursor {
			t.Error("the cursor did not pass the changes of others")
		}
	})
}

func TestBadQueriesNameTheCause(t *testing.T) {
	c := start(t)
	for query, cause := range map[string]string{
		"after=nonsense":     "cursor",
		"earliest=yesterday": "2026-01-02T03:04:05Z",
		"limit=0":            "limit",
		"wait=-1":            "wait",
		"wait=NaN":           "wait",
		"include=all":        "include",
		"prefx=a":            "prefx",
		"prefix=a&prefix=b":  "more than once",
		"prefix=%zz":         "percent-encoded",
		"prefix=%ff":         "UTF-8",
	} {
		c.do("GET /c/transactions?"+query, "").want(400, cause)
	}
}

func FuzzCursor(f *testing.F) {
	f.Add(cursor{}.String())
	f.Add(cursor{position: store.Position{Epoch: 7, Seq: 3, Head: 9}, scope: auth.Everything()}.String())
	f.Add(cursor{scope: auth.NewScope("gw-1/", "é~")}.String())
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseCursor(text)
		if err != nil {
			return
		}
		again, err := parseCursor(parsed.String())
		if err != nil || again.position != parsed.position || !slices.Equal(again.scope, parsed.scope) ||
			parsed.position.Seq < 0 {
			t.Errorf("%q gave %+v, then %+v, %v", text, parsed, again, err)
		}
	})
}
