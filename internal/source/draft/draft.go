// Package draft writes a source's configuration from one of its responses.
package draft

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/outbound"
	"github.com/syncline/syncline/internal/reading"
)

// blank stands for a value that only the user can give. No key accepts it, so
// check points at its line.
const blank = "FILL_IN"

// Request is a request that gives readings, and what the user knows of its platform.
type Request struct {
	URL     string
	Headers config.Headers
	// Name is the source's; by default it comes from the host.
	Name                              string
	Timezone, Encoding, RowTimeFormat string
}

// Draft is a proposed source.
type Draft struct {
	// YAML is a whole configuration file. It holds no secret that has a telling name.
	YAML string
	// Readings are what the source reads from the response.
	Readings []reading.Reading
	// Left lists what the user has to do before the source works.
	Left []string
	// Doubts lists guesses to check.
	Doubts []string
}

// drafter gathers a source's keys, in the order in which they are written.
type drafter struct {
	Draft
	name    string
	lines   []string
	mapping config.Decoding
}

// From sends the request once and drafts a source from the answer.
func From(ctx context.Context, request Request) (*Draft, error) {
	address, err := config.ParseURL(request.URL)
	if err != nil {
		return nil, fmt.Errorf("the address %w", err)
	}
	d := &drafter{
		name: cmp.Or(request.Name, nameOf(address)),
		mapping: config.Decoding{
			Timezone:      request.Timezone,
			Encoding:      request.Encoding,
			RowTimeFormat: request.RowTimeFormat,
			Time:          ".",
		},
	}
	if _, err := d.mapping.Compile(); err != nil {
		return nil, err
	}
	client, err := outbound.New(config.HTTP{Headers: request.Headers}, outbound.Options{})
	if err != nil {
		return nil, err
	}
	defer client.Close()
	// The draft is made inside Inspect, so that an error which quotes the response has its secrets masked.
	_, err = client.Do(ctx, outbound.Request{URL: request.URL, Inspect: func(response *outbound.Response) error {
		doc, err := d.readResponse(ctx, answer{response.Body, response.Header.Get("Content-Type")})
		if err == nil {
			d.write(address, request.Headers, doc)
		}
		return err
	}})
	if err != nil {
		return nil, err
	}
	return &d.Draft, nil
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// nameOf returns the first word of the host that says whose platform it is.
func nameOf(address *url.URL) string {
	for word := range strings.SplitSeq(strings.ToLower(address.Hostname()), ".") {
		word = strings.Trim(notInName.ReplaceAllString(word, "-"), "-")
		if len(word) > 2 && word[0] >= 'a' && !strings.Contains(" api www data localhost timeseries ", " "+word+" ") {
			return word
		}
	}
	return "readings"
}

func (d *drafter) doubt(format string, arguments ...any) {
	d.Doubts = append(d.Doubts, fmt.Sprintf(format, arguments...))
}

func (d *drafter) write(address *url.URL, headers config.Headers, doc []byte) {
	request := d.generalize(address)
	d.set("url", request.url)
	d.writeHeaders(headers)
	if request.devices != nil {
		d.lines = append(d.lines, "devices: ["+strings.Join(request.devices, ", ")+"]")
	} else if d.mapping.Device == "" {
		d.doubt("No field looks like a device, so all rows go to one. If they are from several, set device.")
	}
	if request.since == "" {
		d.doubt(
			"The URL has no time range. If the platform takes one, put {from} and {to} in it, so that gaps are filled.",
		)
	}
	d.set("since", request.since)
	next := d.nextLink(address, doc)
	if request.limit != "" && (request.since != "" || request.paged || next != "") {
		d.lines = append(d.lines, "limit: "+request.limit)
	}
	if next != "" && !request.paged {
		d.lines = append(d.lines, "paging:", "  next: "+scalar(literal(next)))
	}
	if request.local && d.mapping.Timezone == "" {
		d.doubt("The URL's times have no zone and will be sent in UTC. If the platform uses another, set timezone.")
	}
	m := d.mapping
	for _, key := range [][2]string{
		{"unzip", m.Unzip}, {"format", m.Format}, {"encoding", m.Encoding}, {"separator", m.Separator},
	} {
		d.set(key[0], literal(key[1]))
	}
	if m.UnitRows > 0 {
		d.lines = append(d.lines, "unit_rows: "+strconv.Itoa(m.UnitRows))
	}
	for _, key := range [][2]string{
		{"records", m.Records}, {"time", m.Time},
		{"row_time_format", m.RowTimeFormat}, {"timezone", m.Timezone}, {"device", m.Device}, {"key", m.Key},
		{"values", m.Values},
	} {
		d.set(key[0], literal(key[1]))
	}
	d.YAML = "sources:\n  " + scalar(d.name) + ":\n    " + strings.Join(d.lines, "\n    ") + "\n"
}

var nextName = regexp.MustCompile(`(?i)next`)

// nextLink returns jq for the response's link to its next page, if that is on the same host.
func (d *drafter) nextLink(address *url.URL, doc []byte) string {
	if jq.KindOf(doc) != jq.Object {
		return ""
	}
	for _, f := range fieldsOf([][]byte{doc}) {
		if !nextName.MatchString(f.path) || strings.Contains(f.path, "[") {
			continue
		}
		link, err := address.Parse(f.texts[0])
		isLink := err == nil && strings.ContainsAny(f.texts[0], "/?") && strings.ContainsAny(f.texts[0][:1], "h/?")
		if isLink && link.Host == address.Host || f.texts[0] == "" && strings.HasSuffix(f.path, ".next") {
			return f.path
		}
		d.doubt("The response has %s. If more pages follow, set paging.", f.path)
		return ""
	}
	return ""
}

func (d *drafter) set(key, value string) {
	if value != "" {
		d.lines = append(d.lines, key+": "+scalar(value))
	}
}

var plainScalar = regexp.MustCompile(
	`^(\.(\[|[A-Za-z_])[\w.\[\]]*|[A-Za-z][\w./-]*|https?://[^\s#]*[^\s#:]|\d{4}-[\w:-]+)$`,
)

// scalar writes text for YAML, without quotes where they are surely not needed.
func scalar(text string) string {
	switch {
	case plainScalar.MatchString(text) && !strings.Contains(" null true false .inf .nan ", " "+strings.ToLower(text)+" "):
		return text
	case strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }):
		return strconv.Quote(text) // Go's escapes are YAML's too
	default:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
}

// literal keeps a platform's text from being read as an environment variable.
func literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }
