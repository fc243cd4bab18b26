package poll_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A vendor is a platform with the faults that real ones have. Its zero value has none.
type vendor struct {
	// Ends is "from to", "from", "to", or "day" or "month" for a request that names one.
	Ends string
	// Format is the time_format of requests. With dates, InclusiveEnd takes in all of the last day.
	Format                     string
	ExcludesStart, ExcludesEnd bool
	InclusiveEnd               bool
	// Order is "oldest", "newest" or "series". KeepsTail makes a cap drop the first rows, not the last.
	Order     string
	KeepsTail bool
	RowCap    int
	// RangeCap clamps a window at its "start" or "end", or leaves it "empty", as RangeFault says.
	RangeCap   time.Duration
	RangeFault string
	// Paging is "page", "offset", "cursor", "from zero", "skipping", "ignored" or "stuck". Pages have RowCap rows.
	Paging string
	// AsksLimit is set if the request has {limit}, which the platform does not pauseFor.
	AsksLimit bool
	// Sums is "left" or "right" for a platform that adds up the minutes in the window, and labels buckets so.
	Sums string
	// SeriesCap is the most rows of one series in an answer. MostPoints thins an answer to at most so many times.
	SeriesCap, MostPoints int
	// TotalCap is the most rows of all pages together.
	TotalCap int
	// EmptyAt is the number of a request that is answered with no rows.
	EmptyAt int

	zone     *time.Location
	period   time.Duration
	rows     map[string][]vendorRow // by device, oldest first
	requests int
	// patience is the number of requests, if not 8,000, at which they count as endless.
	patience int
	longest  time.Duration
}

type vendorRow struct {
	Time   time.Time `json:"t"`
	Series string    `json:"s"`
	Value  int64     `json:"v"`
}

const skippingLimit = 1000

// settings returns the keys that a user would write who knows none of the vendor's faults.
func (v *vendor) settings() string {
	query := map[string]string{
		"from to": "from={from}&to={to}", "from": "from={from}", "to": "to={to}", "day": "from={from:date}", "month": "from={from:%Y-%m}",
	}[v.Ends]
	keys := fmt.Sprintf(
		"records: .data[]\ntime: .t\nkey: .s\nvalues: .v\ntimezone: %s\ntime_format: %s\n", v.zone,
		cmp.Or(v.Format, "rfc3339"),
	)
	if v.AsksLimit {
		query += "&limit={limit}"
	}
	switch v.Paging {
	case "":
	case "offset":
		query += "&offset={offset}"
	case "cursor", "stuck":
		query, keys = query+"&offset={cursor}", keys+"paging: {cursor: .next}\n"
	default:
		query += "&page={page}"
	}
	return "url: http://platform.test/{device}?" + query + "\n" + keys
}

func (v *vendor) parse(text string) time.Time {
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.Unix(seconds, 0)
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, "2006-01", "2006-01-02T15"} {
		if t, err := time.ParseInLocation(layout, text, v.zone); err == nil {
			return t
		}
	}
	return time.Time{}
}

// window returns the times that a request is answered for, both included.
func (v *vendor) window(req *http.Request) (from, to time.Time) {
	from, to = v.parse(req.FormValue("from")), v.parse(req.FormValue("to"))
	if v.Ends == "from to" {
		v.longest = max(v.longest, to.Sub(from))
	}
	switch {
	case v.Ends == "day":
		to = from.AddDate(0, 0, 1).Add(-1)
	case v.Ends == "month":
		to = from.AddDate(0, 1, 0).Add(-1)
	case v.Ends == "from":
		to = time.Now()
	case v.InclusiveEnd:
		to = to.AddDate(0, 0, 1).Add(-1)
	case v.ExcludesEnd:
		to = to.Add(-1)
	}
	if v.RangeCap > 0 && to.Sub(from) > v.RangeCap {
		switch v.RangeFault {
		case "start":
			to = from.Add(v.RangeCap)
		case "end":
			from = to.Add(-v.RangeCap)
		default:
			return to, from
		}
	}
	if v.ExcludesStart {
		from = from.Add(1)
	}
	if to.After(time.Now()) {
		to = time.Now()
	}
	return from, to
}

// between returns a device's rows in a window. A bucket's value is how many of its minutes the window holds.
func (v *vendor) between(device string, from, to time.Time) (rows []vendorRow) {
	for _, row := range v.rows[device] {
		start := row.Time
		if v.Sums == "right" {
			start = start.Add(time.Minute - v.period)
		}
		end := start
		if v.Sums != "" {
			end = start.Add(v.period - time.Minute)
		}
		if end.Before(from) || start.After(to) || from.After(to) {
			continue
		}
		if v.Sums != "" {
			first := max(start.Unix(), from.Add(time.Minute-1).Truncate(time.Minute).Unix())
			row.Value = (min(end.Unix(), to.Truncate(time.Minute).Unix())-first)/60 + 1
			if row.Value <= 0 {
				continue
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// thin applies SeriesCap, which keeps the newest rows, and MostPoints.
func (v *vendor) thin(rows []vendorRow) (kept []vendorRow) {
	left, seen := map[string]int{}, map[string]int{}
	for _, row := range rows {
		left[row.Series]++
	}
	every := 1
	if v.MostPoints > 0 {
		every = left["x"]/v.MostPoints + 1
	}
	for _, row := range rows {
		if (v.SeriesCap == 0 || left[row.Series]-seen[row.Series] <= v.SeriesCap) && seen[row.Series]%every == 0 {
			kept = append(kept, row)
		}
		seen[row.Series]++
	}
	return kept
}

func (v *vendor) answer(w http.ResponseWriter, req *http.Request) bool {
	from, to := v.window(req)
	rows := v.between(strings.TrimPrefix(req.URL.Path, "/"), from, to)
	rows = v.thin(rows)
	switch v.Order {
	case "newest":
		slices.Reverse(rows)
	case "series":
		slices.SortStableFunc(rows, func(a, b vendorRow) int { return cmp.Compare(a.Series, b.Series) })
	}
	if v.TotalCap > 0 {
		rows = rows[:min(len(rows), v.TotalCap)]
	}
	page, _ := strconv.Atoi(req.FormValue("page"))
	skip, _ := strconv.Atoi(req.FormValue("offset"))
	switch v.Paging {
	case "page":
		skip = max(page-1, 0) * v.RowCap
	case "from zero":
		skip = page * v.RowCap
	case "skipping":
		skip = max(page-1, 0) * skippingLimit
	}
	if v.KeepsTail {
		skip = max(0, len(rows)-v.RowCap)
	}
	rows = rows[min(skip, len(rows)):]
	var next string
	if v.RowCap > 0 && len(rows) > v.RowCap {
		rows, next = rows[:v.RowCap], strconv.Itoa(skip+v.RowCap)
	}
	if v.Paging == "stuck" {
		next = "X"
	}
	v.requests++
	if v.requests == v.EmptyAt {
		rows, next = nil, ""
	}
	return json.NewEncoder(w).Encode(struct {
		Data []vendorRow `json:"data"`
		Next string      `json:"next"`
	}{append([]vendorRow{}, rows...), next}) == nil
}
