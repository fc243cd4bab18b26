package store

import "strings"

// Range selects ids or names by their bytes. The zero Range selects all.
type Range struct {
	Prefix string
	From   string // inclusive
	To     string // exclusive; empty means no bound
}

// After narrows the range to what follows id, to read it page by page.
func (r Range) After(id string) Range {
	if id != "" {
		r.From = max(r.From, id+"\x00")
	}
	return r
}

// Contains reports whether the range selects id.
func (r Range) Contains(id string) bool {
	return strings.HasPrefix(id, r.Prefix) && id >= r.From && (r.To == "" || id < r.To)
}

// Bounds returns the range as a half-open interval of bytes. It relies on
// UTF-8 text never holding the byte 0xFF.
func (r Range) Bounds() (from, to string) {
	from, to = max(r.From, r.Prefix), r.Prefix+"\xff"
	if r.To != "" {
		to = min(to, r.To)
	}
	return from, to
}
