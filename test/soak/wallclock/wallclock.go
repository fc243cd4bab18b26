//go:build linux

// Package wallclock is a wall clock that another process can set. The soak
// builds its binary with these functions in place of package time's; a released
// binary does not hold them.
package wallclock

import (
	"os"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Variable names the file of the Dial that this process follows.
const Variable = "SYNCLINE_SOAK_CLOCK"

// A Dial is a clock's distance from the machine's, in memory that processes share.
type Dial struct{ offset *atomic.Int64 }

// Open returns the dial in a file, which starts at zero.
func Open(path string) (Dial, error) {
	const size = 8
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return Dial{}, err
	}
	defer file.Close()
	if err := file.Truncate(size); err != nil {
		return Dial{}, err
	}
	shared, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return Dial{}, err
	}
	return Dial{(*atomic.Int64)(unsafe.Pointer(&shared[0]))}, nil
}

// Set puts the clock that far ahead of the machine's.
func (d Dial) Set(offset time.Duration) { d.offset.Store(int64(offset)) }

// Now reads the clock. As when a real one is set, the monotonic reading does not jump.
func (d Dial) Now() time.Time {
	offset := d.offset.Load()
	now := time.Now().Add(time.Duration(offset))
	// Add moves both readings, and package time has no way to move one.
	(*struct {
		wall      uint64
		monotonic int64
	})(unsafe.Pointer(&now)).monotonic -= offset
	return now
}

var own = sync.OnceValue(func() Dial {
	dial, err := Open(os.Getenv(Variable))
	if err != nil {
		panic(err)
	}
	return dial
})

// Now stands in for time.Now.
func Now() time.Time { return own().Now() }

// Since stands in for time.Since.
func Since(t time.Time) time.Duration { return Now().Sub(t) }

// Until stands in for time.Until.
func Until(t time.Time) time.Duration { return t.Sub(Now()) }
