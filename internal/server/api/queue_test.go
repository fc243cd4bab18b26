package api

import (
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/storetest"
)

func (c caller) queue(collection, body string) (location string) {
	c.Helper()
	return c.do(
		"PUT /"+collection+"/transactions", body, "Prefer: wait=1, respond-async",
	).want(
		202,
	).header.Get(
		"Location",
	)
}

func (c caller) outcome(location string) reply {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(2 * time.Millisecond) {
		if r := c.do("GET "+location, ""); r.status != 202 || time.Now().After(deadline) {
			return r
		}
	}
}

func TestQueuedBatchesApplyInOrderOnceTheLockIsFree(t *testing.T) {
	c := start(t)
	release, err := c.server.store.ReadLock(t.Context(), "c")
	must(t, err)
	large := `{"v":"` + strings.Repeat("x", 2*bodyPiece) + `"}`
	first := c.queue("c", entries(`{"itemId":"a","data":`+large+`}`))
	second := c.queue("c", entries(edit("a", large, `{"v":2}`)))
	stale := c.queue("c", entries(edit("a", large, `{"v":3}`)))

	c.outcome(c.queue("other", entries(`{"itemId":"a","data":{}}`))).want(200)
	c.do("GET "+first, "").want(202)
	release()

	c.outcome(stale).want(409, `"conflicts":["a"]`)
	c.outcome(first).want(200, `"written":1`)
	c.outcome(second).want(200, `"written":1`)
	c.do("GET /c/records/a", "").want(200, `{"v":2}`)
	c.as("stranger", "c:rw").do("GET "+stale, "").want(404)
	c.do("GET /c/transactions/1-guess", "").want(404)
}

func TestJobIsNotAppliedAgainAfterACrash(t *testing.T) {
	server := newServer(storetest.Open(t))
	j, err := server.enqueue(t.Context(), "c", "edge", []byte(entries(`{"itemId":"a","data":{}}`)))
	must(t, err)

	// The worker dies after the records commit, and a user deletes one.
	crashed := work{backlog: server.backlog("c")}
	must(t, server.store.View(t.Context(), queueCollection, crashed.load))
	b, err := parseBatch(crashed.body)
	must(t, err)
	must(t, server.store.Update(t.Context(), "c", func(tx *store.Tx) error { return crashed.apply(tx, b) }))
	_, err = server.store.Write(t.Context(), "c", store.Change{ID: "a"})
	must(t, err)

	c := startServer(t, server, ListenOptions{Address: "127.0.0.1:0"})
	c.outcome("/c/transactions/"+j.ID).want(200, `"written":1`)
	c.do("GET /c/records/a", "").want(404)
}

func TestQueueAndOutcomesAreBounded(t *testing.T) {
	c := start(t)
	setBacklog := func(to backlog) {
		must(t, c.server.backlog("c").Give(t.Context(), func(_ *store.Tx, b *backlog) error { *b = to; return nil }))
	}
	oldest := c.queue("c", entries())
	c.outcome(oldest).want(200)

	setBacklog(backlog{Accepted: keptOutcomes, Done: keptOutcomes})
	c.outcome(c.queue("c", entries())).want(200)
	c.do("GET "+oldest, "").want(404)

	setBacklog(backlog{Bytes: maxQueuedBytes})
	if r := c.do("PUT /c/transactions", entries(), "Prefer: respond-async").want(429); r.header.Get("Retry-After") ==
		"" {
		t.Error("429 has no Retry-After")
	}
	must(t, c.server.store.View(t.Context(), queueCollection, func(snap *store.Snapshot) error {
		for left, err := range snap.Cursors(store.Range{Prefix: "body/"}) {
			t.Errorf("%s was left behind (%v)", left.Name, err)
		}
		return nil
	}))
}
