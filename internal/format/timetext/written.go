package timetext

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const weekday = `^(?i:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?`

var (
	dayFirst   = regexp.MustCompile(weekday + `(\d\d?)(?:st|nd|rd|th|\.)?[ /-]?([A-Za-z]{3,9})[.,]?[ /-]?(\d{4})(.*)$`)
	monthFirst = regexp.MustCompile(weekday + `([A-Za-z]{3,9})\.?[ -]+(\d\d?)(?:st|nd|rd|th)?,?[ -]+(\d{4})(.*)$`)
	yearLast   = regexp.MustCompile(weekday + `([A-Za-z]{3}) +(\d\d?)( \d\d:.*) (\d{4})$`)
	numeric    = regexp.MustCompile(`^(\d\d?)([./-])(\d\d?)[./-](\d{4}|\d\d)\b(.*)$`)
	dotNet     = regexp.MustCompile(`^/Date\((-?\d+)(?:[+-]\d{4})?\)/$`)
)

// readWritten reads the rarer forms, which do not start with the year.
func readWritten(text string, c *civil) error {
	var day, month, year, rest string
	if m := dayFirst.FindStringSubmatch(text); m != nil {
		day, month, year, rest = m[1], m[2], m[3], m[4]
	} else if m := monthFirst.FindStringSubmatch(text); m != nil {
		month, day, year, rest = m[1], m[2], m[3], m[4]
	} else if m := yearLast.FindStringSubmatch(text); m != nil {
		month, day, rest, year = m[1], m[2], m[3], m[4]
	} else if m := dotNet.FindStringSubmatch(text); m != nil {
		return readEpoch(m[1], time.Millisecond, c)
	} else if m := numeric.FindStringSubmatch(text); m == nil {
		return errUnknown
	} else if m[2] != "." || len(m[4]) == 2 {
		// 13/02/2026 is refused too: reading a series only from the 13th of
		// each month on would hide the problem.
		return dayOrMonthFirst(m[2], m[4], m[5])
	} else {
		day, month, year, rest = m[1], m[3], m[4], m[5]
	}
	c.year, _ = strconv.Atoi(year)
	c.day, _ = strconv.Atoi(day)
	c.month = monthNumber(month)
	s := scanner{text: rest}
	return s.clockAndZone(c)
}

func monthNumber(text string) int {
	for month := time.January; month <= time.December; month++ {
		if strings.HasPrefix(strings.ToLower(month.String()), strings.ToLower(text)) {
			return int(month)
		}
	}
	n, _ := strconv.Atoi(text)
	return n
}

func dayOrMonthFirst(separator, year, rest string) error {
	tail := separator + "%Y"
	if len(year) == 2 {
		tail = separator + "%y"
	}
	clock := [...]string{"", " %H:%M", " %H:%M:%S"}[min(strings.Count(rest, ":"), 2)]
	if strings.HasSuffix(strings.ToUpper(rest), "M") {
		clock = strings.Replace(clock, "%H", "%I", 1) + " %p"
	}
	return fmt.Errorf("%w: set the time format to %q if the day comes first, or to %q if the month does",
		ErrAmbiguous, "%d"+separator+"%m"+tail+clock, "%m"+separator+"%d"+tail+clock)
}
