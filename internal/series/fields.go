package series

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	maxFields = 100
	maxDepth  = 4
)

// fieldNames keeps the first names that it is given, in order.
type fieldNames struct {
	list  []string
	known map[string]bool
}

func (f *fieldNames) add(name []byte) {
	if len(f.list) == maxFields || f.known[string(name)] {
		return
	}
	if f.known == nil {
		f.known = map[string]bool{}
	}
	f.list, f.known[string(name)] = append(f.list, string(name)), true
}

// eachNumber visits the numbers in a reading's values, those written as text
// too. A name is the path, after the reading's key if it has one: "flow/value".
func eachNumber(id string, data []byte, visit func(name []byte, value float64)) {
	name := make([]byte, 0, 64)
	_, afterDevice, _ := strings.Cut(id, "/")
	if _, key, keyed := strings.Cut(afterDevice, "/"); keyed {
		name = append(append(name, key...), '/')
	}
	values := gjson.GetBytes(data, "values")
	if values.Type != gjson.JSON {
		name = append(name, "value"...)
	}
	walk(name, values, 0, visit)
}

func walk(name []byte, value gjson.Result, depth int, visit func([]byte, float64)) {
	switch {
	case value.Type == gjson.Number && !math.IsInf(value.Num, 0):
		visit(name, value.Num)
	case value.Type == gjson.String && value.Str != "" && value.Str[0] <= '9':
		if number, err := strconv.ParseFloat(value.Str, 64); err == nil && !math.IsInf(number, 0) {
			visit(name, number)
		}
	case value.Type == gjson.JSON && depth < maxDepth:
		if depth > 0 {
			name = append(name, '.')
		}
		value.ForEach(func(key, member gjson.Result) bool {
			walk(append(name, key.String()...), member, depth+1, visit)
			return true
		})
	}
}

var labels = []string{
	"id",
	"ts",
	"t",
	"time",
	"timestamp",
	"date",
	"device",
	"station",
	"site",
	"lat",
	"lon",
	"latitude",
	"longitude",
}

// isLabel reports whether a number says when or where, and so makes a poor first plot.
func isLabel(name []byte) bool {
	last := name[bytes.LastIndexAny(name, "/._ ")+1:]
	return slices.Contains(labels, strings.ToLower(string(last))) || bytes.HasSuffix(last, []byte("Id"))
}
