package timetext

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// splitDecimal returns the digits before and after the point of a number with
// no sign, with any exponent applied.
func splitDecimal(text string) (whole, fraction string, ok bool) {
	shift := 0
	if i := max(strings.IndexByte(text, 'e'), strings.IndexByte(text, 'E')); i >= 0 {
		n, err := strconv.Atoi(text[i+1:])
		if err != nil || n < 0 || n > 20 {
			return "", "", false
		}
		text, shift = text[:i], n
	}
	whole, fraction, _ = strings.Cut(text, ".")
	if whole == "" || !allDigits(whole) || !allDigits(fraction) {
		return "", "", false
	}
	if shift > 0 {
		fraction += strings.Repeat("0", shift)
		whole, fraction = whole+fraction[:shift], fraction[shift:]
	}
	return whole, fraction, true
}

func allDigits(text string) bool {
	for i := range len(text) {
		if text[i]-'0' >= 10 {
			return false
		}
	}
	return true
}

// readNumber tells a date without separators, and each unit of epoch time, by
// the count of digits before the point.
func readNumber(text, whole string, c *civil) error {
	if whole == text && readCompact(text, c) {
		if len(text) != len("2026010215") {
			return nil
		}
		// As epoch seconds, these ten digits lie in the 2030s.
		if seconds, _ := strconv.ParseInt(text, 10, 64); seconds > time.Now().AddDate(1, 0, 0).Unix() {
			return fmt.Errorf(
				"%w: set the time format to %%Y%%m%%d%%H for a date and an hour, or to unix for epoch seconds",
				ErrAmbiguous,
			)
		}
	}
	switch len(whole) {
	case 5:
		return ErrDayNumber
	case 9, 10:
		return readEpoch(text, time.Second, c)
	case 12, 13:
		return readEpoch(text, time.Millisecond, c)
	case 15, 16:
		return readEpoch(text, time.Microsecond, c)
	case 18, 19:
		return readEpoch(text, time.Nanosecond, c)
	}
	return fmt.Errorf("%w: if this number counts from 1970, set the time format to unix or unix_ms", ErrAmbiguous)
}

// readCompact reads 20260102, with or without hours, minutes, seconds and
// milliseconds after it.
func readCompact(digits string, c *civil) bool {
	n := len(digits)
	if n != 8 && n != 10 && n != 12 && n != 14 && n != 17 || digits < "19" || digits >= "21" {
		return false
	}
	s := scanner{text: digits}
	s.digits(&c.year, 4, 4)
	for _, field := range [...]*int{&c.month, &c.day, &c.hour, &c.minute, &c.second} {
		s.digits(field, 2, 2)
	}
	c.nano, c.hasClock = billionths(digits[s.at:]), n > 8
	_, valid := c.wall()
	return valid
}

// readEpoch works on the digits, since a float64 would blur the fraction.
func readEpoch(text string, unit time.Duration, c *civil) error {
	text, negative := strings.CutPrefix(text, "-")
	whole, fraction, ok := splitDecimal(text)
	count, err := strconv.ParseInt(whole, 10, 64)
	perSecond := int64(time.Second / unit)
	if !ok || err != nil || count/perSecond > lastSecond {
		return errUnknown
	}
	seconds, nanos := count/perSecond, count%perSecond*int64(unit)+int64(billionths(fraction))/perSecond
	if negative {
		seconds, nanos = -seconds, -nanos
	}
	c.set(time.Unix(seconds, nanos).UTC())
	c.hasOffset = true
	return nil
}
