package fetch

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/template"
	"github.com/syncline/syncline/internal/outbound"
)

// A position is a page's place among those of its window.
type position struct {
	page, offset int
	cursor       string
	// quoted is set when the platform gave the cursor as a string.
	quoted bool
	link   *url.URL
}

// A blueprint makes a source's requests.
type blueprint struct {
	*config.CompiledRequest
	method string
	// cursorName is the query parameter that holds the cursor and nothing else, if any.
	cursorName string
	zone       *time.Location
	limit      int
	// toScale rounds {to}.
	toScale scale
}

// A request is all that differs between the requests of a source.
type request struct {
	devices []Device
	window  span
	at      position
	// inclusiveEnd writes a coarse {to} as the last day, or hour, that is wanted.
	inclusiveEnd bool
}

var cursorParam = regexp.MustCompile(`[?&]([^?&=]+)=\{cursor\}(&|$)`)

func newBlueprint(cfg *config.Source, zone *time.Location) (b blueprint, err error) {
	b = blueprint{method: cfg.Method, zone: zone, limit: cfg.Limit}
	if m := cursorParam.FindStringSubmatch(cfg.URL.Reveal()); m != nil {
		b.cursorName = m[1]
	}
	if b.CompiledRequest, err = cfg.CompileRequest(); err == nil {
		b.toScale = b.scaleOf(template.To)
	}
	return b, err
}

func (b *blueprint) render(q request) (req outbound.Request, err error) {
	at := q.at
	req = outbound.Request{Method: b.method, Link: at.link, Header: make(http.Header, len(b.Headers))}
	value := func(field *template.Field) (template.Value, error) {
		v, err := b.value(field, q)
		if field.Column == "" { // A column may hold the device's own key.
			req.Public = append(append(req.Public, v.Texts...), strings.Join(v.Texts, ","))
		}
		return v, err
	}
	if req.URL, err = b.URL.Render(value); err != nil {
		return req, err
	}
	if at.cursor == "" && b.cursorName != "" {
		req.URL = b.withoutCursor(req.URL)
	}
	for name, header := range b.Headers {
		text, err := header.Render(value)
		if err != nil {
			return req, err
		}
		if text != "" {
			req.Header.Set(name, text)
		}
	}
	body, err := b.Body.Render(value)
	req.Body = []byte(body)
	return req, err
}

// withoutCursor drops the cursor's parameter from a first page's URL, since
// platforms refuse an empty one.
func (b *blueprint) withoutCursor(address string) string {
	path, query, _ := strings.Cut(address, "?")
	query = strings.Trim(strings.Replace("&"+query+"&", "&"+b.cursorName+"=&", "&", 1), "&")
	return strings.TrimSuffix(path+"?"+query, "?")
}

func (b *blueprint) value(field *template.Field, q request) (template.Value, error) {
	at := q.at
	switch field.Name {
	case template.Device:
		text, err := q.devices[0].value(field.Column)
		return single(text, false), err
	case template.Devices:
		names := make([]string, len(q.devices))
		for i, device := range q.devices {
			names[i] = device.Name
		}
		return template.Value{Texts: names}, nil
	case template.From:
		return b.time(field, q.window.from), nil
	case template.To:
		return b.time(field, b.end(q)), nil
	case template.Now:
		return b.time(field, time.Now()), nil
	case template.Limit:
		return single(strconv.Itoa(b.limit), false), nil
	case template.Page:
		return single(strconv.Itoa(at.page), false), nil
	case template.Offset:
		return single(strconv.Itoa(at.offset), false), nil
	}
	return single(at.cursor, at.quoted), nil
}

func single(text string, quoted bool) template.Value {
	return template.Value{Texts: []string{text}, Quoted: quoted}
}

func (b *blueprint) time(field *template.Field, t time.Time) template.Value {
	format, zone := b.formatOf(field)
	return single(format.Format(t, zone), !format.IsNumber())
}

// end returns the time to write for {to}. One that the format would cut by more
// than a second is rounded up, so that the window keeps its last day or minute.
func (b *blueprint) end(q request) time.Time {
	switch {
	case !b.toScale.isCoarse():
		return q.window.to
	case q.inclusiveEnd:
		return later(q.window.to.Add(-time.Nanosecond), q.window.from)
	}
	return b.toScale.ceil(q.window.to)
}

// A Device is an entry of a source's device list.
type Device struct {
	Name string
	// Columns holds what else the list says of it.
	Columns map[string]string
}

func (d Device) value(column string) (string, error) {
	if column == "" {
		return d.Name, nil
	}
	if value, ok := d.Columns[column]; ok {
		return value, nil
	}
	return "", fmt.Errorf("the device list has no column %q for device %q", column, d.Name)
}
