package draft

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/format/jq"
)

// The search looks at this many values in each place, and this deep.
const maxSample, maxDepth = 500, 12

// route leads from a value to the rows inside it.
type route struct {
	steps []step
	rows  int
	// objects is false where a row is an array or a scalar.
	objects bool
	// stations marks rows whose time is about a station, not a reading.
	stations bool
}

// step is a piece of jq, and what the values that it passes say about their rows.
type step struct {
	jq string
	// labels are jq, on the step's results, for what tells them apart.
	labels []label
	// entries marks a step through an object whose names are data.
	entries bool
}

type label struct {
	jq     string
	device bool // or else part of the key
}

func (r *route) after(s step) *route {
	longer := *r
	longer.steps = append([]step{s}, r.steps...)
	return &longer
}

// beats prefers readings to stations, and then more rows. Either may be nil.
func (r *route) beats(other *route) bool {
	switch {
	case r == nil || other == nil:
		return r != nil
	case r.stations != other.stations:
		return other.stations
	default:
		return r.rows > other.rows
	}
}

func (r *route) shape() string { return fmt.Sprint(r.steps, r.stations) }

// findRows returns the route to the most rows with a time, or nil. The values
// are those that one place in a response holds.
func findRows(values [][]byte, depth int) *route {
	if depth > maxDepth || len(values) == 0 {
		return nil
	}
	if inArrays := findInArrays(values, depth); inArrays != nil {
		return inArrays
	}
	return findInObjects(values, depth)
}

func findInArrays(arrays [][]byte, depth int) *route {
	var elements [][]byte
	count := 0
	for _, array := range arrays {
		for element := range jq.Elements(array) {
			count++
			if count <= maxSample {
				elements = append(elements, element)
			}
		}
	}
	fields := fieldsOf(elements)
	nested := findRows(elements, depth+1)
	if nested != nil { // it has seen only the sample
		nested.rows = nested.rows * count / len(elements)
	}
	if when := cmp.Or(best(fields, ownTimeScore), joinParts(fields)); when != nil {
		own := &route{[]step{{jq: "[]"}}, count, jq.KindOf(elements[0]) == jq.Object, datesStations(when, fields)}
		if own.beats(nested) {
			return own
		}
	}
	if nested == nil {
		return nil
	}
	// The elements are series. What lies on the way to their rows does not describe them.
	fields = slices.DeleteFunc(fields, func(f *field) bool { return strings.HasPrefix(f.path, nested.steps[0].jq+"[") })
	each := step{jq: "[]"}
	device := best(fields, byName(deviceHints))
	if device != nil {
		each.labels = append(each.labels, label{device.path, true})
	} else {
		device = &field{texts: make([]string, len(elements))}
	}
	// With one series a device, a key is still wanted for the day that there are two.
	if key := cmp.Or(keyFor(device, fields), best(fields, byName(keyHints))); key != nil && key != device {
		each.labels = append(each.labels, label{key.path, false})
	}
	return nested.after(each)
}

// ownTimeScore leaves out the times of a nested list, which has rows of its own.
func ownTimeScore(f *field) int {
	if strings.LastIndex(f.path, "[0]") > len(".") {
		return 0
	}
	return timeScore(f)
}

func findInObjects(objects [][]byte, depth int) *route {
	names, members := membersOf(objects)
	if len(names) == 0 {
		return nil
	}
	if !slices.ContainsFunc(
		names, func(name string) bool { return !looksLikeTime(name) || !strings.ContainsAny(name, "-/:") },
	) {
		entries := &route{steps: []step{{jq: " | to_entries[] | {time: .key, value}"}}, objects: true}
		for _, values := range members {
			entries.rows += len(values)
		}
		return entries
	}
	var most *route
	var mostName string
	var all [][]byte
	alike := map[string]int{}
	for _, name := range names {
		all = append(all, members[name]...)
		if found := findRows(members[name], depth+1); found != nil {
			alike[found.shape()]++
			if found.beats(most) {
				most, mostName = found, name
			}
		}
	}
	if columns := findColumns(objects); most == nil || columns.beats(most) {
		return columns
	}
	// Names are data where they look like ids, or where several hold rows alike.
	ofOtherKind := func(value []byte) bool { return jq.KindOf(value) != jq.KindOf(all[0]) }
	if (alike[most.shape()] > 1 || looksLikeID(mostName)) && !slices.ContainsFunc(all, ofOtherKind) {
		if found := findRows(all, depth+1); found != nil {
			return found.after(step{entries: true, labels: []label{{".key", looksLikeID(mostName)}}})
		}
	}
	isNull := func(value []byte) bool { return jq.KindOf(value) == jq.Null }
	if values := members[mostName]; len(values) < len(objects) || slices.ContainsFunc(values, isNull) {
		most = most.after(step{jq: " | values | ."}) // some series have no rows
	}
	if header := headerBeside(most, members); header != "" {
		return &route{[]step{{jq: " | " + header + " as $names | " + jq.Field(mostName) +
			"[] | [$names, .] | transpose | map({(.[0]): .[1]}) | add"}}, most.rows, true, most.stations}
	}
	return most.after(step{jq: jq.Field(mostName)})
}

// headerBeside returns jq for the names of the cells, where rows are arrays and
// a member beside them lists those names.
func headerBeside(rows *route, members map[string][][]byte) string {
	if rows.objects || len(rows.steps) > 1 {
		return ""
	}
	for _, name := range []string{"columns", "fields", "header", "headers"} {
		switch values := members[name]; {
		case values == nil:
		case jq.KindOf(values[0]) == jq.String:
			return "(." + name + ` | split(","))`
		case bytes.HasPrefix(values[0], []byte(`["`)):
			return "." + name
		}
	}
	return ""
}

// findOneRow leads to the object that holds the only time, as in the latest
// reading. In XML that may as well be a list of one.
func findOneRow(doc []byte, xml bool) *route {
	one := &route{rows: 1, objects: true}
	when := best(fieldsOf([][]byte{doc}), ownTimeScore)
	for when != nil {
		var inner []byte
		for name, value := range jq.Members(doc) {
			if rest, ok := strings.CutPrefix(when.path, jq.Field(string(name))+"."); ok {
				one.steps, inner, when.path = append(one.steps, step{jq: jq.Field(string(name))}), value, "."+rest
				break
			}
		}
		doc = inner
		if inner == nil {
			break
		}
	}
	if xml && len(one.steps) > 1 {
		one.steps = append(one.steps, step{jq: "[]"})
	}
	return one
}

// membersOf gathers the values under each name.
func membersOf(objects [][]byte) (names []string, members map[string][][]byte) {
	members = map[string][][]byte{}
	for _, object := range objects {
		for name, value := range jq.Members(object) {
			if members[string(name)] == nil {
				if len(names) == maxSample {
					continue
				}
				names = append(names, string(name))
			}
			members[string(name)] = append(members[string(name)], value)
		}
	}
	return names, members
}

var looksLikeID = regexp.MustCompile(`\d{3}|^\d|[-_]\d`).MatchString
