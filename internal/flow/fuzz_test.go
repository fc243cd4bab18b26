package flow

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/config"
)

func FuzzOutputLine(f *testing.F) {
	for _, line := range []string{`{"id":"a\u00e9","data":{"v": 1}}`, ` {"from":"c","id":7,"deleted":true}`, `["id"]`} {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		id, data, err := parseLine(line)
		if err != nil {
			return
		}
		var members map[string]json.RawMessage
		if err := json.Unmarshal(
			line, &members,
		); err != nil || id == "" ||
			(data == nil) != (string(members["deleted"]) == "true") {
			t.Errorf("%s gives %q, %s: %v", line, id, data, err)
		}
	})
}

// A schedule's times move forward, and none lies between a time and its next.
func FuzzCron(f *testing.F) {
	zones := []string{"UTC", "America/New_York", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Apia", "+05:45"}
	for i, spec := range []string{"@daily", "30 2 * * *", "*/20 0,1 * * sun", "15 * * * *", "0 0 12 30 dec ?", "0 0 29 2 *"} {
		f.Add(spec, uint8(i), uint32(954_650_000))
	}
	f.Add("0 * * * sun", uint8(3), uint32(1_712_300_000))
	f.Add("0 * 31 12 *", uint8(4), uint32(1_325_000_000))
	f.Add("0 * 2 1 *", uint8(1), uint32(2_240_560_000))
	f.Add(", * * * * *", uint8(0), uint32(0))
	f.Fuzz(func(t *testing.T, spec string, zone uint8, seconds uint32) {
		schedule, err := parseCron(config.Trigger{Cron: spec, Timezone: zones[int(zone)%len(zones)]})
		if err != nil || spec == "" {
			return
		}
		from := time.Unix(int64(seconds), 0)
		next := schedule.next(from)
		if next.IsZero() {
			return // more than five years ahead
		}
		if halfway := from.Add(next.Sub(from) / 2); !next.After(from) || !schedule.next(halfway).Equal(next) {
			t.Errorf(
				"%q in %s: %s follows %s, and %s follows %s", spec, schedule.zone, next, from, schedule.next(halfway),
				halfway,
			)
		}
	})
}
