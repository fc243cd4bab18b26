package timetext

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/syncline/syncline/internal/format/numtext"
)

// Spreadsheet names the format that counts days on the local clock, as
// spreadsheets do: 46023.5 is noon on 1 January 2026.
const Spreadsheet = "spreadsheet"

// ErrDayNumber is the ErrAmbiguous of a number that suits Spreadsheet.
var ErrDayNumber = fmt.Errorf("%w: if it is a spreadsheet's day number, set the time format to %s",
	ErrAmbiguous, Spreadsheet)

// The day numbers of 1 March 1900, before which spreadsheets disagree, of
// 1 January 1970 and of the year 10000.
const firstDay, unixDay, endDay = 61, 25569, 2958466

const secondsInDay = 24 * 60 * 60

// splitDays returns a day number's digits, however it is spelled.
func splitDays(text string) (whole, fraction string, ok bool) {
	number, err := numtext.Decimal(0).Read(text)
	if err != nil { // 46,023 can only be whole days
		number, _ = numtext.Point.Read(text)
	}
	return splitDecimal(number)
}

// readDays takes the roundest time that the digits allow, so that 46023.04167 is 01:00.
func readDays(text string, c *civil) error {
	whole, fraction, ok := splitDays(text)
	day, err := strconv.ParseInt(whole, 10, 64)
	if !ok || err != nil || day < firstDay || day >= endDay {
		return errors.New("is not a spreadsheet's day number, such as 46023.5")
	}
	exact := time.Duration(billionths(fraction)) * secondsInDay
	slack := time.Duration(float64(12*time.Hour) / math.Pow10(len(fraction)))
	clock := exact.Round(time.Millisecond)
	for _, unit := range []time.Duration{time.Second, time.Minute} {
		if rounded := exact.Round(unit); (rounded - exact).Abs() <= slack {
			clock = rounded
		}
	}
	c.set(time.Unix((day-unixDay)*secondsInDay, 0).UTC().Add(clock))
	c.hasClock = fraction != ""
	return nil
}

// formatDays writes nine decimals, which tell milliseconds apart.
func formatDays(t time.Time) string {
	_, offset := t.Zone()
	seconds := t.Unix() + int64(offset) + unixDay*secondsInDay
	nanos := seconds%secondsInDay*int64(time.Second) + int64(t.Nanosecond())
	return fmt.Sprintf("%d.%09d", seconds/secondsInDay, nanos/secondsInDay)
}
