// Package reading defines how a device's reading is stored as a record.
//
// Its id is DEVICE/TIME or DEVICE/TIME/KEY, so a device's readings are
// adjacent and in order of time. Its data is
// {"device":...,"time":...,"values":...}.
package reading

import (
	"strings"
	"time"

	"github.com/syncline/syncline/internal/format/jq"
)

// Reading is what one device measured at one time.
type Reading struct {
	Device string
	Time   time.Time
	// Key tells apart readings that share a device and a time. It may be empty.
	Key string
	// Values is compact JSON.
	Values []byte
}

// TimeLayout is the time in an id. Its fixed width makes ids sort by time.
const TimeLayout = "2006-01-02T15:04:05.000Z"

var (
	escaper   = strings.NewReplacer("%", "%25", "/", "%2F")
	unescaper = strings.NewReplacer("%25", "%", "%2F", "/")
)

// AppendDevicePrefix appends "DEVICE/", with which the ids of that device's
// readings begin and no others.
func AppendDevicePrefix(dst []byte, device string) []byte {
	if strings.IndexByte(device, '/') >= 0 || strings.IndexByte(device, '%') >= 0 {
		device = escaper.Replace(device)
	}
	return append(append(dst, device...), '/')
}

// AppendInstant appends "DEVICE/TIME": the id of a reading without a key, and
// the least id of the device at t or later.
func AppendInstant(dst []byte, device string, t time.Time) []byte {
	// Package time writes RFC 3339 several times faster than any other layout.
	dst = t.UTC().AppendFormat(AppendDevicePrefix(dst, device), time.RFC3339)
	ms := t.Nanosecond() / int(time.Millisecond)
	return append(dst[:len(dst)-1], '.', byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10), 'Z')
}

// AppendID appends the reading's id. Digits of its time beyond the millisecond
// follow the "Z", where they keep the order.
func (r *Reading) AppendID(dst []byte) []byte {
	dst = AppendInstant(dst, r.Device, r.Time)
	if rest := r.Time.Nanosecond() % int(time.Millisecond); rest != 0 {
		for unit := 100_000; unit > 0; unit /= 10 {
			dst = append(dst, byte('0'+rest/unit%10))
		}
	}
	if r.Key != "" {
		dst = append(append(dst, '/'), r.Key...)
	}
	return dst
}

// AppendData appends the reading's record data.
func (r *Reading) AppendData(dst []byte) []byte {
	dst = jq.AppendQuote(append(dst, `{"device":`...), r.Device)
	dst = append(r.Time.UTC().AppendFormat(append(dst, `,"time":"`...), time.RFC3339Nano), '"')
	return append(append(append(dst, `,"values":`...), r.Values...), '}')
}

// ParseID returns the device and the time in a reading's id, after whatever
// prefix a source put before it. A prefix that does not end in "/" cannot be
// told from the device, so cut a known one off first.
func ParseID(id string) (device string, t time.Time, ok bool) {
	series, t, ok := SplitID(id)
	device = strings.TrimSuffix(series, "/")
	device = device[strings.LastIndexByte(device, '/')+1:]
	if strings.Contains(device, "%") {
		device = unescaper.Replace(device)
	}
	return device, t, ok
}

// SplitID returns the time in a reading's id and all that comes before it.
func SplitID(id string) (series string, t time.Time, ok bool) {
	_, rest, more := strings.Cut(id, "/")
	for more {
		series = id[:len(id)-len(rest)]
		var part string
		part, rest, more = strings.Cut(rest, "/")
		if t, ok := parseTime(part); ok {
			return series, t, true
		}
	}
	return "", time.Time{}, false
}

func parseTime(text string) (time.Time, bool) {
	const width = len(TimeLayout)
	if len(text) != width && len(text) != width+6 || text[width-1] != 'Z' {
		return time.Time{}, false
	}
	if len(text) > width {
		text = text[:width-1] + text[width:] + "Z"
	}
	t, err := time.Parse(time.RFC3339, text)
	return t, err == nil
}
