package timetext

import "strings"

// scanner reads RFC 3339 and its relatives without allocating. Package time and
// timefmt refuse some of these forms, such as 24:00, and misread others, such as GMT+8.
type scanner struct {
	text string
	at   int
}

func (s *scanner) done() bool { return s.at == len(s.text) }

// take passes the first of the words that comes next, in either letter case.
func (s *scanner) take(words ...string) bool {
	rest := s.text[s.at:]
	for _, word := range words {
		if len(rest) >= len(word) && rest[0]|0x20 == word[0]|0x20 &&
			(len(word) == 1 && rest[0] == word[0] || strings.EqualFold(rest[:len(word)], word)) {
			s.at += len(word)
			return true
		}
	}
	return false
}

func (s *scanner) spaces() {
	for s.take(" ", "\u00a0", "\u202f") {
	}
}

// digits reads from least to most digits into n.
func (s *scanner) digits(n *int, least, most int) bool {
	value, end := 0, s.at
	for end < len(s.text) && end-s.at < most && s.text[end]-'0' < 10 {
		value = value*10 + int(s.text[end]-'0')
		end++
	}
	if end-s.at < least {
		return false
	}
	*n, s.at = value, end
	return true
}

func (s *scanner) yearFirstDate(c *civil) bool {
	if !s.digits(&c.year, 4, 4) {
		return false
	}
	if s.take("-", "/", ".", "年") {
		ok := s.digits(&c.month, 1, 2) && s.take("-", "/", ".", "月") && s.digits(&c.day, 1, 2)
		s.take("日")
		return ok
	}
	// Without separators, only a "T" or a space tells a date from a number.
	return s.digits(&c.month, 2, 2) && s.digits(&c.day, 2, 2) && s.take("T", " ", "_")
}

// clockAndZone reads all that may follow a date.
func (s *scanner) clockAndZone(c *civil) error {
	s.take("T", ",", "_")
	s.spaces()
	if s.digits(&c.hour, 1, 2) {
		c.hasClock = true
		if !s.afterHour(c) {
			return errUnknown
		}
		s.spaces()
		if !s.halfOfDay(c) {
			return errNoDate
		}
	}
	if !s.done() && !s.zone(c) {
		return errUnknown
	}
	return nil
}

func (s *scanner) afterHour(c *civil) bool {
	switch {
	case s.take(":", "时", "："):
		if !s.digits(&c.minute, 1, 2) {
			return strings.HasSuffix(s.text, "时")
		}
		if !s.take(":", "分", "：") {
			return true
		}
		if !s.digits(&c.second, 1, 2) {
			return strings.HasSuffix(s.text, "分")
		}
	case !s.digits(&c.minute, 2, 2) || !s.digits(&c.second, 2, 2):
		return true
	}
	if s.take(".", ",") {
		start := s.at
		for s.at < len(s.text) && s.text[s.at]-'0' < 10 {
			s.at++
		}
		c.nano = billionths(s.text[start:s.at])
		return s.at > start
	}
	s.take("秒")
	return true
}

// billionths returns the decimal fraction with these digits, times 1e9.
func billionths(digits string) int {
	n := 0
	for i := range 9 {
		n *= 10
		if i < len(digits) {
			n += int(digits[i] - '0')
		}
	}
	return n
}

func (s *scanner) halfOfDay(c *civil) bool {
	afternoon := s.take("PM", "p.m.")
	if !afternoon && !s.take("AM", "a.m.") {
		return true
	}
	valid := c.hour <= 12
	c.hour %= 12
	if afternoon {
		c.hour += 12
	}
	s.spaces()
	return valid
}

// zone reads the rest of the text as an offset or a zone's abbreviation.
func (s *scanner) zone(c *civil) bool {
	start := s.at
	if !s.offset(c) {
		c.abbreviation = s.text[start:]
		return c.hasClock && isAbbreviation(c.abbreviation)
	}
	if !c.hasClock && s.text[start] == '-' && !strings.Contains(s.text[start:], ":") {
		return false // 2026-01-02-03 is more likely an hour than an offset
	}
	// A name after an offset only repeats it: "+0100 CET", "+01:00[Europe/Paris]".
	s.spaces()
	name := s.text[s.at:]
	return name == "" || isAbbreviation(name) || name[0] == '[' || name[0] == '('
}

func isAbbreviation(text string) bool {
	return len(text) >= 3 && len(text) <= 5 && strings.Trim(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

func (s *scanner) offset(c *civil) bool {
	c.hasOffset = s.take("Z")
	if c.hasOffset {
		return true
	}
	named := s.take("UTC", "GMT")
	sign := 1
	if s.take("-", "−") {
		sign = -1
	} else if !s.take("+") {
		c.hasOffset = named
		return named
	}
	var hours, minutes int
	if !s.digits(&hours, 1, 2) {
		return false
	}
	if colon := s.take(":"); !s.digits(&minutes, 2, 2) && colon {
		return false
	}
	c.offset, c.hasOffset = sign*(hours*3600+minutes*60), true
	return hours <= 23 && minutes <= 59
}
