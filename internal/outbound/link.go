package outbound

import (
	"regexp"
	"slices"
	"strings"
)

// linkPart matches a link's target, or a parameter with its value in quotes or
// bare. A match takes the whole of either, so that nothing inside counts as syntax.
var linkPart = regexp.MustCompile(`<([^>]*)>|([^\s;,=<]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"?|([^;,<]*))`)

// A webLink is one link of a Link header (RFC 8288).
type webLink struct {
	target string
	// params holds the first value of each parameter, by its name in lower case.
	params map[string]string
}

// NextLink returns the target of the first link in the Link headers that leads
// to the next page, or "". The target may be relative to r.URL.
func (r *Response) NextLink() string {
	for _, line := range r.Header.Values("Link") {
		for _, link := range parseLinks(line) {
			if link.hasRelation("next") && r.isContextOf(link) {
				return link.target
			}
		}
	}
	return ""
}

func parseLinks(line string) []webLink {
	var links []webLink
	for _, part := range linkPart.FindAllStringSubmatch(line, -1) {
		target, name, value := part[1], strings.ToLower(part[2]), part[3]+part[4]
		if name == "" {
			links = append(links, webLink{target: strings.TrimSpace(target), params: map[string]string{}})
			continue
		}
		if len(links) == 0 {
			continue
		}
		params := links[len(links)-1].params
		if _, repeated := params[name]; !repeated {
			params[name] = strings.TrimSpace(value)
		}
	}
	return links
}

// hasRelation also accepts single quotes, which some servers write.
func (l webLink) hasRelation(relation string) bool {
	relations := strings.Trim(strings.ToLower(l.params["rel"]), "'")
	return slices.Contains(strings.Fields(relations), relation)
}

// isContextOf is false for a link whose anchor says that it leads from another
// resource, or from a part of this one.
func (r *Response) isContextOf(link webLink) bool {
	if link.params["anchor"] == "" {
		return true
	}
	anchor, err := r.URL.Parse(link.params["anchor"])
	return err == nil && anchor.Fragment == "" && samePage(anchor, r.URL)
}
