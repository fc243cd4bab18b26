// Package mapping remembers how a source's stored readings got their ids.
//
// When the keys that decide an id change, the mapping that they made up becomes
// a Former. Its readings are those that the collection's log took in while it was
// in force. From then on each row is read under every mapping, so the poller knows
// exactly whether the row is stored already, and under which id.
package mapping

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/timetext"
)

// A Mapping holds the keys of a source that decide a reading's id.
type Mapping struct {
	Prefix        string `json:"prefix,omitempty"`
	Device        string `json:"device,omitempty"`
	Time          string `json:"time"`
	Key           string `json:"key,omitempty"`
	Timezone      string `json:"timezone,omitempty"`
	RowTimeFormat string `json:"rowTimeFormat,omitempty"`
}

// Of returns the mapping of a source whose ids have the given prefix.
func Of(d config.Decoding, prefix string) Mapping {
	return Mapping{
		Prefix: prefix, Device: d.Device, Time: d.Time, Key: d.Key,
		Timezone: d.Timezone, RowTimeFormat: d.RowTimeFormat,
	}
}

func (m Mapping) decoding() config.Decoding {
	return config.Decoding{
		Device: m.Device, Time: m.Time, Key: m.Key, Timezone: m.Timezone, RowTimeFormat: m.RowTimeFormat,
	}
}

// Differences describes, as in `key was not set`, where m is unlike present.
func (m Mapping) Differences(present Mapping) string {
	var differences []string
	for _, key := range [][3]string{
		{"prefix", m.Prefix, present.Prefix},
		{"device", m.Device, present.Device},
		{"time", m.Time, present.Time},
		{"key", m.Key, present.Key},
		{"timezone", m.Timezone, present.Timezone},
		{"row_time_format", m.RowTimeFormat, present.RowTimeFormat},
	} {
		switch name, was, is := key[0], key[1], key[2]; was {
		case is:
		case "":
			differences = append(differences, name+" was not set")
		default:
			differences = append(differences, fmt.Sprintf("%s was %q", name, was))
		}
	}
	return strings.Join(differences, ", ")
}

// ReadsTimeLike reports whether two mappings take the same time from a row, but for the zone.
func (m Mapping) ReadsTimeLike(other Mapping) bool {
	return m.Time == other.Time && m.RowTimeFormat == other.RowTimeFormat
}

// MovesTimes reports whether a row may have another time under m than under other.
func (m Mapping) MovesTimes(other Mapping) bool {
	return m.Timezone != other.Timezone || !m.ReadsTimeLike(other)
}

// MostShift is the furthest that a change of zone moves a time.
const MostShift = 26 * time.Hour

// zonesAgree reports whether two mappings' zones have the same offset from one time to another.
func zonesAgree(a, b Mapping, from, to time.Time) bool {
	if a.Timezone == b.Timezone {
		return true
	}
	zoneA, errA := timetext.LoadZone(a.Timezone)
	zoneB, errB := timetext.LoadZone(b.Timezone)
	if cmp.Or(errA, errB) != nil || zoneA == nil || zoneB == nil {
		return false
	}
	for t := from; !t.IsZero() && !t.After(to); {
		_, offsetA := t.In(zoneA).Zone()
		_, offsetB := t.In(zoneB).Zone()
		if offsetA != offsetB {
			return false
		}
		_, endA := t.In(zoneA).ZoneBounds()
		_, endB := t.In(zoneB).ZoneBounds()
		t = endA
		if endA.IsZero() || !endB.IsZero() && endB.Before(endA) {
			t = endB
		}
	}
	return true
}
