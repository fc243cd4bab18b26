package reading

import (
	"slices"
	"strings"
	"time"
)

// A Place is an id that has been taken apart.
type Place struct {
	Device string
	Time   time.Time
	// Rest is what follows the time: nothing, or "/" and a key or a row's number.
	Rest string
}

// CutID takes apart an id that is exactly the prefix followed by a reading's id.
func CutID(id, prefix string) (place Place, ok bool) {
	own, hasPrefix := strings.CutPrefix(id, prefix)
	device, rest, _ := strings.Cut(own, "/")
	text, _, _ := strings.Cut(rest, "/")
	t, isTime := parseTime(text)
	if !hasPrefix || !isTime {
		return Place{}, false
	}
	if strings.Contains(device, "%") {
		device = unescaper.Replace(device)
	}
	return Place{Device: device, Time: t, Rest: rest[len(text):]}, true
}

// Neighbours are the prefixes of the other sources that share a collection.
type Neighbours []string

// Cut is CutID, but refuses an id that has a neighbour's longer prefix.
func (n Neighbours) Cut(id, prefix string) (place Place, ok bool) {
	owns := func(other string) bool {
		_, theirs := CutID(id, other)
		return theirs && len(other) > len(prefix)
	}
	if slices.ContainsFunc(n, owns) {
		return Place{}, false
	}
	return CutID(id, prefix)
}

// Series returns the text with which the ids of a device's readings begin.
func Series(prefix, device string) string { return string(AppendDevicePrefix([]byte(prefix), device)) }
