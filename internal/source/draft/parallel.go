package draft

import (
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/format/jq"
)

// A list is an array of scalars, at a path below an object.
type list struct {
	field
	names []string // the path's
}

// listsIn returns the lists in an object and in the objects within it.
func listsIn(object []byte, path string, names []string) (lists []*list) {
	for name, value := range jq.Members(object) {
		found := &list{field{path: path + jq.Field(string(name))}, append(slices.Clone(names), string(name))}
		if jq.KindOf(value) == jq.Object && len(names) < maxFieldDepth {
			lists = append(lists, listsIn(value, found.path, found.names)...)
			continue
		}
		found.texts = scalarsIn(value)
		if found.texts != nil {
			lists = append(lists, found)
		}
	}
	return lists[:min(len(lists), maxSample)]
}

func scalarsIn(array []byte) (texts []string) {
	for element := range jq.Elements(array) {
		text, err := jq.Text(element)
		if err != nil {
			return nil
		}
		texts = append(texts, text)
	}
	return texts
}

// findColumns recognises parallel arrays: a list of times, and lists as long
// beside it, below it or in a list of series. It goes by the first of the objects.
func findColumns(objects [][]byte) *route {
	object := objects[0]
	lists := listsIn(object, "", nil)
	var own []*field
	for _, l := range lists {
		if len(l.names) == 1 {
			own = append(own, &field{path: l.path, texts: l.texts[:min(len(l.texts), maxSample)]})
		}
	}
	when := best(own, timeScore)
	if when == nil {
		return nil
	}
	times := lists[slices.IndexFunc(lists, func(l *list) bool { return l.path == when.path })]
	length := len(times.texts)
	found := func(jq string, series int) *route {
		return &route{steps: []step{{jq: " | " + jq}}, rows: length * series * len(objects), objects: true}
	}
	each := "range(" + times.path + " | length) as $i | "
	columns := ofLength(lists, length)
	names, _ := membersOf(objects[:1])
	if len(columns) == len(names) && len(own) == len(names) && len(lists) == len(names) {
		return found(each+"map_values(.[$i])", 1)
	}
	for name, value := range jq.Members(object) {
		series := slices.Collect(jq.Elements(value))
		if len(series) == 0 {
			continue
		}
		if inner := ofLength(listsIn(series[0], "", nil), length); len(inner) > 0 {
			return found(times.path+" as $times | "+jq.Field(string(name))+"[] | range($times | length) as $i | "+
				rowOf(series[0], inner, "time: $times[$i]"), len(series))
		}
	}
	if len(columns) == 1 {
		return nil
	}
	return found(each+rowOf(object, columns), 1)
}

func ofLength(lists []*list, length int) []*list {
	return slices.DeleteFunc(slices.Clone(lists), func(l *list) bool { return len(l.texts) != length })
}

// rowOf returns jq for row $i of an object's columns, with what names their device and series.
func rowOf(object []byte, columns []*list, members ...string) string {
	for _, column := range columns {
		name := column.names[len(column.names)-1]
		shared := slices.ContainsFunc(columns, func(other *list) bool {
			return other != column && other.names[len(other.names)-1] == name
		})
		if shared || name == "time" && len(column.names) > 1 {
			name = strings.Join(column.names, "_")
		}
		members = append(members, strings.TrimPrefix(jq.Field(name), ".")+": "+column.path+"[$i]")
	}
	labels := slices.DeleteFunc(
		fieldsOf([][]byte{object}), func(f *field) bool { return strings.Contains(f.path, "[") },
	)
	device := best(labels, byName(deviceHints))
	if device != nil {
		members = append(members, "station: "+device.path)
	}
	key := best(labels, func(f *field) int {
		if f == device {
			return 0
		}
		return keyScore(f)
	})
	if key != nil {
		members = append(members, "series: "+key.path)
	}
	return "{" + strings.Join(members, ", ") + "}"
}
