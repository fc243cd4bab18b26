package peer

import (
	"cmp"
	"sync"
)

// The range of an upload's size before compression.
const (
	leastUpload = 256
	firstUpload = 128 << 10
	mostUpload  = 8 << 20
)

// A pace fits the size of uploads to the link: they double while they get
// through, and shrink when they do not.
type pace struct {
	mu    sync.Mutex
	bytes int
	// ceiling, unless zero, keeps under a size that was answered with 413.
	ceiling int
}

func (p *pace) change(next func(bytes int) int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bytes = min(max(next(cmp.Or(p.bytes, firstUpload)), leastUpload), mostUpload)
	if p.ceiling > 0 {
		p.bytes = min(p.bytes, p.ceiling)
	}
	return p.bytes
}

func (p *pace) now() int  { return p.change(func(bytes int) int { return bytes }) }
func (p *pace) grow() int { return p.change(func(bytes int) int { return 2 * bytes }) }

// shrink undoes the growth for the upload that was packed ahead, and more.
func (p *pace) shrink() { p.change(func(bytes int) int { return bytes / 8 }) }

// limit sets the ceiling or, with zero, lifts it.
func (p *pace) limit(bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ceiling = bytes
}
