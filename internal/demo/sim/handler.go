package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

func (p *Platform) route() {
	p.mux = http.NewServeMux()
	p.mux.HandleFunc("POST /login", p.login)
	p.mux.HandleFunc("GET /devices", p.guard(p.listDevices))
	p.mux.HandleFunc("GET /devices/{id}/readings", p.guard(p.listReadings))
	p.mux.HandleFunc("GET /readings", p.guard(p.listReadings))
}

// ServeHTTP implements http.Handler.
func (p *Platform) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.requests.Add(1)
	p.mu.RLock()
	fault := p.fault
	p.mu.RUnlock()
	if fault == nil || !fault(w, r) {
		p.mux.ServeHTTP(w, r)
	}
}

func (p *Platform) token() string {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return fmt.Sprintf("session-%06d", p.session)
}

func (p *Platform) login(w http.ResponseWriter, r *http.Request) {
	var given struct{ Password string }
	if err := json.NewDecoder(r.Body).Decode(&given); err != nil || given.Password != p.cfg.Password {
		reply(w, []byte(`{"code":403,"message":"wrong password"}`))
		return
	}
	p.logins.Add(1)
	reply(w, fmt.Appendf(nil, `{"code":0,"token":%q}`, p.token()))
}

func (p *Platform) guard(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if p.cfg.Password != "" && r.Header.Get("Authorization") != "Bearer "+p.token() {
			reply(w, []byte(`{"code":401,"message":"token expired","data":[]}`))
			return
		}
		next(w, r)
	}
}

func (p *Platform) listDevices(w http.ResponseWriter, _ *http.Request) {
	entries := p.Devices()
	for i, id := range entries {
		entries[i] = fmt.Sprintf(`{"id":%q}`, id)
	}
	reply(w, fmt.Appendf(nil, `{"code":0,"data":[%s]}`, strings.Join(entries, ",")))
}

func (p *Platform) listReadings(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	from, fromErr := timeParam(query, "start")
	to, toErr := timeParam(query, "end")
	skip, skipErr := p.rowsToSkip(query)
	if err := errors.Join(fromErr, toErr, skipErr); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	rows := p.rowsOf(p.devicesAsked(r), from, to)
	rows = rows[min(skip, len(rows)):]
	more := p.cfg.Limit > 0 && len(rows) > p.cfg.Limit
	if more {
		rows = rows[:p.cfg.Limit]
	}

	body := append(make([]byte, 0, 256+220*len(rows)), `{"code":0,"data":[`...)
	for i, row := range rows {
		if i > 0 {
			body = append(body, ',')
		}
		body = row.AppendJSON(body)
	}
	body = append(body, ']')
	if more && p.cfg.Paged {
		cursor := strconv.Itoa(skip + len(rows))
		query.Set("cursor", cursor)
		body = fmt.Appendf(body, `,"cursor":%q,"next":%q`, cursor, r.URL.EscapedPath()+"?"+query.Encode())
	}
	reply(w, append(body, '}'))
}

func (p *Platform) devicesAsked(r *http.Request) []string {
	if id := r.PathValue("id"); id != "" {
		return []string{id}
	}
	if list := r.URL.Query().Get("devices"); list != "" {
		return strings.Split(list, ",")
	}
	return p.Devices()
}

// rowsOf returns the devices' rows in the order of a response.
func (p *Platform) rowsOf(devices []string, from, to time.Time) []Row {
	var rows []Row
	for _, device := range devices {
		rows = append(rows, p.Rows(device, from, to)...)
	}
	if len(devices) > 1 {
		sortByTime(rows)
	}
	if p.cfg.NewestFirst {
		slices.Reverse(rows)
	}
	return rows
}

func (p *Platform) rowsToSkip(query url.Values) (int, error) {
	for _, name := range []string{"cursor", "offset", "page"} {
		if query.Get(name) == "" {
			continue
		}
		n, err := strconv.Atoi(query.Get(name))
		if name == "page" {
			n = (n - 1) * p.cfg.Limit
		}
		if err != nil || n < 0 {
			return 0, fmt.Errorf("bad %s", name)
		}
		return n, nil
	}
	return 0, nil
}

func timeParam(query url.Values, name string) (time.Time, error) {
	if !query.Has(name) {
		return time.Time{}, nil
	}
	return time.Parse(time.RFC3339, query.Get(name))
}

func reply(w http.ResponseWriter, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body) // A client that has gone needs no answer.
}
