package api

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
)

func TestRecordLifeWithETags(t *testing.T) {
	c := start(t)
	const data = `{"z":9223372036854775807,"a":1.50,"s":"<\u00e9é\/>"}`
	tag := `"` + fingerprint(data) + `"`

	c.do("GET /c/records/a", "").want(404)
	c.do("PUT /c/records/a", data, "If-Match: *").want(412)
	c.do(
		"PUT /c/records/a", "\uFEFF"+strings.ReplaceAll(data, ",", " ,\r\n "), "If-None-Match: *",
	).want(
		201, fingerprint(data),
	)
	if got := c.do("GET /c/records/a", "").want(200); got.body != data || got.header.Get("ETag") != tag {
		t.Fatalf("got %s with ETag %s", got.body, got.header.Get("ETag"))
	}
	c.do("GET /c/transactions?include=data", "").want(200, `"data":`+data)
	c.do("HEAD /c/records/a", "").want(200)
	c.do("GET /c/records/a", "", `If-None-Match: "other", W/`+tag).want(304)
	c.do("GET /c/records/a", "", `If-Match: "other"`).want(412)
	c.do("PUT /c/records/a", "{}", "If-None-Match: *").want(412)
	c.do("PUT /c/records/a", "{}", "If-Match: "+tag).want(200)
	c.do("PUT /c/records/a", `{"v":2}`, "If-Match: "+tag).want(412)
	c.do("DELETE /c/records/a", "", "If-Match: "+tag).want(412)
	c.do("DELETE /c/records/a", "").want(204)
	c.do("DELETE /c/records/a", "").want(204)
	c.do("GET /c/records/a", "").want(404, "deleted")
	c.do("GET /c/transactions", "").want(200, `"deleted":true`)
}

var awkwardIDs = []string{
	"a+b", "a b", "a/b", "a%2Fb", "a%20b", "..", ".", "é", "e\u0301", "/", "/a", "a/", "a//b", "a/../b", "a/./b",
	"b", "a", "a?b", "a#b", "a;b", "a&id=b", `a\b`, `"`, "%2E%2E", "\x00", "a\nb", " ", "...", "{a}", "[1-2]",
}

func namingItself(id string) string {
	quoted, _ := json.Marshal(id)
	return fmt.Sprintf(`{"id":%s}`, quoted)
}

func (c caller) putAwkwardIDs() {
	var list []string
	for _, id := range awkwardIDs {
		quoted, _ := json.Marshal(id)
		list = append(list, fmt.Sprintf(`{"itemId":%s,"data":%s}`, quoted, namingItself(id)))
	}
	c.do("PUT /c/transactions", entries(list...)).want(200)
}

func TestAwkwardIDsStayDistinct(t *testing.T) {
	c := start(t)
	c.putAwkwardIDs()
	for _, entry := range c.list("/c/transactions", awkwardIDs...).Entries {
		want := namingItself(entry.ItemID)
		uri, err := url.Parse(entry.ItemURI)
		must(t, err)
		// What a browser or a proxy that decodes and cleans the path would send.
		cleaned := uri.JoinPath()
		cleaned.RawPath = ""
		escaped := "/c/records/" + strings.ReplaceAll(url.PathEscape(entry.ItemID), ".", "%2E")
		for _, target := range []string{entry.ItemURI, cleaned.String(), escaped} {
			c.do("GET "+target, "").want(200, want)
		}
	}
	// A redirect to the cleaned path would write another record.
	c.do("PUT /c/records/a//b", "{}").want(400, "?id=")
	c.do("DELETE /c/records/a/../b", "").want(400, "?id=")
	c.do("DELETE /c/records/", "").want(400, "empty")
	c.do("GET /c/records/%FF", "").want(400, "UTF-8")
}

func TestListingByID(t *testing.T) {
	c := start(t)
	c.write("gw-2/b", "gw-1/b", "gw-17/a", "gw-1/a", "gw-1/c", "gw-1/gone")
	c.do("DELETE /c/records/gw-1/gone", "").want(204)

	c.list("/c/records?prefix=gw-1/", "gw-1/a", "gw-1/b", "gw-1/c")
	c.list("/c/records?from=gw-1/b&to=gw-2/b", "gw-1/b", "gw-1/c", "gw-17/a")
	c.list("/never/records")

	two := c.as("two", "c:r:gw-2/", "*:r:gw-1/")
	first := two.list("/c/records?limit=2", "gw-1/a", "gw-1/b")
	second := two.list("/c/records?limit=2&after="+first.Cursor, "gw-1/c", "gw-2/b")
	if !first.More || second.More {
		t.Errorf("more is %v, then %v", first.More, second.More)
	}
	two.list("/c/records?prefix=gw-17")
}

func TestLinksFollowAReverseProxy(t *testing.T) {
	c := start(t)
	c.write("a")
	c.do(
		"GET /c/records", "", "X-Forwarded-Proto: https", "X-Forwarded-Host: hub.test, inner.test",
		"X-Forwarded-Prefix: /sync/",
	).
		want(
			200, `"https://hub.test/sync/c/records/a"`,
		)

	options := c.server.options
	options.PublicURL = "https://public.test/line/"
	c.url = startServer(t, New(options), ListenOptions{Address: "127.0.0.1:0"}).url
	c.do("GET /c/records", "", "X-Forwarded-Host: hub.test").want(200, `"https://public.test/line/c/records/a"`)
}
