package draft

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/outbound"
)

var (
	fromName   = regexp.MustCompile(`(?i)from|start|since|begin|after|^min`)
	toName     = regexp.MustCompile(`(?i)(^|_|-|date|time)to|end|until|before|stop|^max`)
	limitName  = regexp.MustCompile(`(?i)^[_$]?(limit|page_?size|per_?page|max_?(rows|results)|top)$`)
	pageName   = regexp.MustCompile(`(?i)^_?page_?(no|num|number)?$`)
	offsetName = regexp.MustCompile(`(?i)^[_$]?(offset|skip)$`)
	deviceList = regexp.MustCompile(`(?i)^(device|station|site|sensor|meter|gauge)s?$`)
)

// generalRequest is a URL with placeholders where the given one has values.
type generalRequest struct {
	url          string
	devices      []string // as YAML
	since, limit string
	paged        bool
	local        bool // the URL's times of day have no zone
}

func (d *drafter) generalize(address *url.URL) generalRequest {
	var r generalRequest
	segments := strings.Split(address.EscapedPath(), "/")
	for i := 1; i < len(segments) && r.devices == nil; i++ {
		value, _ := url.PathUnescape(segments[i]) // EscapedPath is well formed
		if deviceList.MatchString(segments[i-1]) && strings.ContainsAny(value, "0123456789") &&
			!strings.Contains(value, ".") {
			segments[i], r.devices = "{device}", []string{scalar(literal(value))}
		}
	}
	r.url = address.Scheme + "://" + d.credentials(address.User) + address.Host + strings.Join(segments, "/")
	if address.RawQuery == "" {
		return r
	}
	parameters := strings.Split(address.RawQuery, "&")
	for i, parameter := range parameters {
		name, written, _ := strings.Cut(parameter, "=")
		if value, err := url.QueryUnescape(written); err == nil && value != "" {
			if placeholder := d.placeholder(&r, name, value); placeholder != "" {
				parameters[i] = name + "=" + placeholder
			}
		}
	}
	r.url += "?" + strings.Join(parameters, "&")
	return r
}

// placeholder returns what stands for a parameter's value, or "" to keep that.
func (d *drafter) placeholder(r *generalRequest, name, value string) string {
	number, err := strconv.Atoi(value)
	isNumber := err == nil
	switch {
	case outbound.NamesSecret(name):
		return d.variable(name, "the value of "+name+" in the URL")
	case limitName.MatchString(name) && isNumber && number > 0:
		r.limit = strconv.Itoa(number)
	case pageName.MatchString(name) && value == "1":
		r.paged = true
		return "{page}"
	case offsetName.MatchString(name) && value == "0":
		r.paged = true
		return "{offset}"
	case fromName.MatchString(name):
		return d.timePlaceholder(r, "from", value)
	case toName.MatchString(name):
		return d.timePlaceholder(r, "to", value)
	case r.devices == nil && (deviceList.MatchString(name) || weigh("."+name, deviceHints) > 3) && !strings.ContainsAny(value, "*"):
		ids := strings.Split(value, ",")
		if len(ids) > 1 && d.mapping.Device == "" {
			return ""
		}
		for _, id := range ids {
			r.devices = append(r.devices, scalar(literal(id)))
		}
		if len(ids) > 1 {
			return "{devices}"
		}
		return "{device}"
	}
	return ""
}

// timePlaceholder writes times as the given one is written.
func (d *drafter) timePlaceholder(r *generalRequest, name, value string) string {
	zone, err := timetext.LoadZone(d.mapping.Timezone)
	if err != nil || zone == nil {
		zone = time.UTC
	}
	at, err := timetext.Parser{Zone: zone}.Parse(value)
	if err != nil {
		return ""
	}
	_, err = timetext.Parse(value)
	local, option := err != nil, ""
	for _, candidate := range []string{
		"rfc3339_ms", "date", "datetime", "unix", "unix_ms",
		"%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M", "%Y%m%d%H%M%S", "%Y%m%d%H%M", "%Y%m%d", "%Y/%m/%d",
	} {
		if format, err := timetext.ParseFormat(candidate); err == nil && format.Format(at, zone) == value {
			option = ":" + candidate
		}
	}
	r.local = r.local || local
	if name == "from" {
		r.since = at.Format(time.RFC3339)
		if local { // It follows the source's timezone, which may be filled in later.
			r.since = at.In(zone).Format("2006-01-02T15:04:05")
		}
	}
	return "{" + name + option + "}"
}

func (d *drafter) credentials(user *url.Userinfo) string {
	if user == nil {
		return ""
	}
	return d.variable("login", "the part of the URL before the @") + "@"
}

func (d *drafter) writeHeaders(headers config.Headers) {
	if len(headers) > 0 {
		d.lines = append(d.lines, "headers:")
	}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		value := literal(headers[name])
		if outbound.NamesSecret(name) {
			value = d.variable(name, "the value of the header "+name)
		}
		d.set("  "+scalar(name), value)
	}
}

// variable moves a secret out of the file, into the environment.
func (d *drafter) variable(name, meaning string) string {
	name = strings.ToUpper(notInName.ReplaceAllString(strings.ToLower(d.name+"_"+name), "_"))
	if name[0] <= '9' {
		name = "_" + name
	}
	d.Left = append(d.Left, fmt.Sprintf("Set the environment variable %s to %s.", name, meaning))
	return "${" + name + "}"
}
