package api

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// rival merges in a version that another node wrote long ago, so it loses.
func (c caller) rival(id string, writer record.Writer, data string) {
	version := record.Version{
		Vector:    record.Vector{{Writer: writer, Count: 1}},
		UpdatedAt: time.Unix(1, 0),
		Data:      record.Data(data),
	}
	must(c.T, c.server.store.Update(c.Context(), "c", func(tx *store.Tx) error {
		_, err := tx.Merge(0, store.Incoming{ID: id, Versions: record.Set{version}})
		return err
	}))
}

func (c caller) conflicts(query string, count int) conflictPage {
	c.Helper()
	var page conflictPage
	must(c.T, json.Unmarshal([]byte(c.do("GET /c/conflicts?"+query, "").want(200).body), &page))
	if len(page.Conflicts) != count {
		c.Fatalf("%s: got %+v, want %d conflicts", query, page, count)
	}
	return page
}

func TestConflictsAreListedUntilResolved(t *testing.T) {
	c := start(t)
	c.write("a", "b", "same")
	const loser = `{"v":"<9223372036854775807>"}`
	c.rival("a", 2, loser)
	c.rival("b", 2, loser)
	c.rival("same", 2, "{}")
	c.do("GET /c/transactions?prefix=a", "").want(200, `"conflict":true`)
	c.do("GET /c/conflicts", "").want(200, `"data":`+loser)
	c.conflicts("after="+c.conflicts("limit=1", 1).Cursor, 1)
	c.as("narrow", "c:r:b").conflicts("all=true", 1)

	c.do("PUT /c/records/b", `{"v":3}`).want(200)
	c.conflicts("", 1)
	c.do("GET /c/conflicts?all=true&prefix=b", "").want(200, `"status":"displaced"`, loser)

	c.do("POST /c/resolve", `{"id":"b"}`).want(200, fingerprint(`{"v":3}`))
	c.do("POST /c/resolve", fmt.Sprintf(`{"id":"a","keep":%q}`, fingerprint(loser))).want(200)
	c.do("GET /c/records/a", "").want(200, loser)
	c.conflicts("all=true", 0)
}

func TestResolveDismissesNothingUnseen(t *testing.T) {
	c := start(t)
	c.write("a")
	c.rival("a", 2, `{"v":2}`)
	seen := c.conflicts("", 1).Conflicts[0].State
	c.rival("a", 4, `{"v":4}`)

	c.do("POST /c/resolve", fmt.Sprintf(`{"id":"a","seen":%q}`, seen)).want(409, "changed")
	c.as("blind", "c:w").do("POST /c/resolve", `{"id":"a"}`).want(403)
	c.do("POST /c/resolve", `{"id":"a","keep":"zz"}`).want(400, "no version")
	c.do("POST /c/resolve", `{"id":"a","data":{},"deleted":true}`).want(400, "only one")
	c.do("POST /c/resolve", `{"id":"a","kep":"zz"}`).want(400, "kep")
	c.do("POST /c/resolve", `{"id":"typo"}`).want(404)

	seen = c.conflicts("", 1).Conflicts[0].State
	c.do("POST /c/resolve", fmt.Sprintf(`{"id":"a","deleted":true,"seen":%q}`, seen)).want(200, `"deleted":true`)
}
