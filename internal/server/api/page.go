package api

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/store"
)

// A page is the JSON of a run of entries. It is built by appending, which is
// quick and keeps each record's data byte for byte.
type page struct {
	entryFormat
	limit int
	count int
	body  []byte
	// more is set once an entry has been turned away.
	more bool
}

func newPage(r *rest.Request) (*page, error) {
	limit, err := r.Limit(usualPage, maxPage)
	if err != nil {
		return nil, err
	}
	include := r.URL.Query().Get("include")
	if include != "" && include != "data" {
		return nil, rest.BadRequest(`include takes only "data", not %q`, include)
	}
	format := entryFormat{records: recordsURL(r), withData: include == "data"}
	return &page{entryFormat: format, limit: limit, body: []byte(`{"entries":[`)}, nil
}

// add reports whether the page had room for the entry.
func (p *page) add(entry store.Entry) bool {
	if p.count == p.limit || len(p.body) >= maxPageBytes {
		p.more = true
		return false
	}
	p.count++
	if p.count > 1 {
		p.body = append(p.body, ',')
	}
	p.body = p.appendEntry(p.body, entry)
	return true
}

func (p *page) send(w http.ResponseWriter, cursor string, restarted bool) error {
	body := jq.AppendQuote(append(p.body, `],"cursor":`...), cursor)
	body = strconv.AppendBool(append(body, `,"more":`...), p.more)
	if restarted {
		body = append(body, `,"restarted":true`...)
	}
	return sendJSON(w, http.StatusOK, append(body, "}\n"...))
}

func sendJSON(w http.ResponseWriter, status int, body []byte) error {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, err := w.Write(body)
	return err
}

type entryFormat struct {
	// records is the URL under which the collection's records are.
	records  string
	withData bool
}

func recordsURL(r *rest.Request) string { return r.BaseURL + "/" + r.Collection + "/records/" }

func (f entryFormat) appendEntry(buf []byte, entry store.Entry) []byte {
	shown := entry.Versions.Shown()
	buf = jq.AppendQuote(append(buf, `{"itemId":`...), entry.ID)
	buf = shown.UpdatedAt.AppendFormat(append(buf, `,"updatedAt":"`...), time.RFC3339Nano)
	buf = append(append(buf, `","fingerprint":"`...), shown.Data.Fingerprint()...)
	buf = jq.AppendQuote(append(buf, `","itemURI":`...), f.itemURI(entry.ID))
	buf = strconv.AppendBool(append(buf, `,"deleted":`...), shown.Deleted())
	buf = strconv.AppendInt(append(buf, `,"priority":`...), int64(shown.Priority), 10)
	if entry.Versions.Conflict() {
		buf = append(buf, `,"conflict":true`...)
	}
	if f.withData && !shown.Deleted() {
		buf = append(append(buf, `,"data":`...), shown.Data...)
	}
	return append(buf, '}')
}

// itemURI gives an id that no path can carry in the query: browsers take even
// %2E%2E for "..", and proxies decode %2F before they merge slashes.
func (f entryFormat) itemURI(id string) string {
	if !isPlainPath(id) {
		return f.records + "?id=" + url.QueryEscape(id)
	}
	return f.records + strings.ReplaceAll(url.PathEscape(id), "%2F", "/")
}
