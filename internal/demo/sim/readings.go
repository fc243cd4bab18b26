package sim

import (
	"hash/crc32"
	"math"
	"strconv"
	"time"
)

// generate returns a device's scheduled readings. They are a function of the
// device and the time alone, so a platform of any size holds none in memory.
func (p *Platform) generate(device string, from, to, now time.Time) []Row {
	period := p.cfg.Period
	if period <= 0 {
		return nil
	}
	last := now.Add(-p.cfg.Delay)
	for _, bound := range []time.Time{to, p.cfg.End} {
		if !bound.IsZero() && bound.Before(last) {
			last = bound
		}
	}
	phase := (time.Duration(seed(device)) * time.Second) % period
	next := p.cfg.Start.Truncate(time.Second).Add(phase.Truncate(time.Second))
	if next.Before(from) {
		next = next.Add((from.Sub(next) + period - 1).Truncate(period))
	}
	rows := make([]Row, 0, max(0, last.Sub(next)/period+1))
	for ; !next.After(last); next = next.Add(period) {
		rows = append(rows, Row{Device: device, Time: next})
	}
	return rows
}

func seed(device string) uint32 { return crc32.ChecksumIEEE([]byte(device)) }

// AppendJSON appends the row as the platform sends it. With generated fields
// that is about 200 bytes.
func (r Row) AppendJSON(b []byte) []byte {
	b = append(b, `{"station":`...)
	b = strconv.AppendQuote(b, r.Device)
	b = append(b, `,"ts":"`...)
	b = r.Time.UTC().AppendFormat(b, time.RFC3339Nano)
	b = append(b, `",`...)
	if r.Fields != "" {
		return append(append(b, r.Fields...), '}')
	}
	second, site := r.Time.Unix(), int64(seed(r.Device))
	ripple := (second*7919 + site) % 97
	wave := int64(80 * math.Sin(float64(second+site)/900))
	level := 200 + site%300 + wave + ripple/20
	b = appendHundredths(append(b, `"level":`...), level)
	b = appendHundredths(append(b, `,"flow":`...), level*level/40)
	b = appendHundredths(append(b, `,"temperature":`...), 1200+wave*3+ripple)
	b = appendHundredths(append(b, `,"battery":`...), 1230+ripple/4)
	b = strconv.AppendInt(append(b, `,"signal":`...), -60-ripple/3, 10)
	return append(b, `,"unit":"m","quality":"good","sensor":"radar-80GHz","firmware":"2.4.1"}`...)
}

func appendHundredths(b []byte, n int64) []byte {
	const digits = "0123456789"
	return append(strconv.AppendInt(b, n/100, 10), '.', digits[n/10%10], digits[n%10])
}
