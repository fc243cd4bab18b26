package api

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/syncline/syncline/internal/record"
)

func entries(list ...string) string { return `{"entries":[` + strings.Join(list, ",") + `]}` }

func edit(id, from, to string) string {
	return fmt.Sprintf(`{"itemId":%q,"base":%q,"data":%s}`, id, fingerprint(from), to)
}

func TestBatchIsAllOrNothing(t *testing.T) {
	c := start(t)
	c.write("a", "b", "d")
	c.do("PUT /c/transactions", entries(
		`{"itemId":"new","data":{}}`,
		edit("a", `{"stale":1}`, `{"v":1}`),
		`{"itemId":"b","data":{"v":1}}`,
		`{"itemId":"d","deleted":true}`,
		edit("never", "{}", `{"v":1}`),
	)).want(409, `"conflicts":["a","b","d","never"]`)
	c.list("/c/transactions", "a", "b", "d")
}

func TestRetryAfterALostReplySucceedsOnce(t *testing.T) {
	c := start(t)
	c.write("a", "d")
	batch := entries(`{"itemId":"new","data":{}}`, edit("a", "{}", `{"v":1}`),
		fmt.Sprintf(`{"itemId":"d","deleted":true,"base":%q}`, fingerprint("{}")))
	c.do("PUT /c/transactions", batch).want(200, `"written":3`)
	page := c.list("/c/transactions", "new", "a", "d")
	c.do("PUT /c/transactions", batch).want(200, `"written":0,"unchanged":3`)
	c.list("/c/transactions?after=" + page.Cursor)
}

func TestEditOfADeletedRecordConflicts(t *testing.T) {
	c := start(t)
	c.write("a", "b")
	c.do("DELETE /c/records/a", "").want(204)
	c.do("DELETE /c/records/b", "").want(204)
	c.do("PUT /c/transactions", entries(edit("a", "{}", `{"v":1}`))).want(409)
	c.do("PUT /c/transactions", entries(edit("a", "", `{"v":1}`), `{"itemId":"b","base":null,"data":{}}`)).want(200)
}

func TestOneOfManyRacingEditsWins(t *testing.T) {
	c := start(t)
	c.write("a")
	var racers sync.WaitGroup
	var won atomic.Int32
	for i := range 16 {
		racers.Go(func() {
			if c.do("PUT /c/transactions", entries(edit("a", "{}", fmt.Sprintf(`{"v":%d}`, i)))).status == 200 {
				won.Add(1)
			}
		})
	}
	racers.Wait()
	if won.Load() != 1 {
		t.Errorf("%d edits of one base went in", won.Load())
	}
}

func TestAPageOfALogCanBePutAsItIs(t *testing.T) {
	c := start(t)
	c.write("a", "b")
	c.do("DELETE /c/records/b", "").want(204)
	c.do("PUT /copy/transactions", c.do("GET /c/transactions?include=data", "").body).want(200)
	c.list("/copy/records", "a")
}

var badBatches = map[string]string{
	``:                                  "EOF",
	`[]`:                                "expected an object",
	`{}`:                                "entries is missing",
	`{"entries":{}}`:                    "expected an array",
	`{"entries":[]} {}`:                 "text follows",
	`{"entries":[{"itemId":"a"`:         "EOF",
	entries(`{"data":{}}`):              "entry 1: itemId is missing",
	entries(`{"itemId":5}`):             "itemId must be a string",
	entries(`{"id":"a"}`):               "unknown field",
	entries(`{"itemId":"a"}`):           "data is missing",
	entries(`{"itemId":"\ud800"}`):      "surrogate",
	entries(`{"itemId":"a","data":[]}`): "JSON object",
	entries(`{"itemId":"a","deleted":"yes"}`):                          "true or false",
	entries(`{"itemId":"a","data":{},"deleted":true}`):                 "not both",
	entries(`{"itemId":"a","data":{},"updatedAt":"2026-01-02T03:04"}`): "updatedAt must be",
	entries(`{"itemId":"a","data":{}}`, `{"itemId":"a","data":{}}`):    "twice",
}

func TestBadBatchesNameTheCause(t *testing.T) {
	c := start(t)
	for body, cause := range badBatches {
		c.do("PUT /c/transactions", body).want(400, cause)
		c.do("PUT /c/transactions", body, "Prefer: respond-async").want(400, cause)
	}
	c.list("/c/transactions")
}

func FuzzBatch(f *testing.F) {
	for body := range badBatches {
		f.Add([]byte(body))
	}
	f.Add([]byte(entries(edit("a", "{}", `{ "v": [1] }`), `{"itemId":"b","deleted":true}`)))
	f.Add([]byte(entries(`{"data" : {"v":"\/"} ,"itemId":"a"}`, "{\"itemId\":\"b\",\"data\":{\n}}")))
	f.Fuzz(func(t *testing.T, body []byte) {
		b, err := parseBatch(body)
		if err != nil {
			if refusal(err) == nil {
				t.Errorf("%v is no problem for the caller", err)
			}
			return
		}
		for _, change := range b.changes {
			if compact, _ := record.ParseData(change.Data); change.ID == "" || !compact.Equal(change.Data) {
				t.Errorf("accepted %q with %q", change.ID, change.Data)
			}
		}
	})
}
