package sqlite

import (
	"crypto/rand"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

var bootID = sync.OnceValue(func() string {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return rand.Text() // continuity then ends with the process
	}
	return string(id)
})

// fileIdentity relies on the change time, which only the kernel can set.
func fileIdentity(path string) (string, error) {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	return fmt.Sprintf("%x %x %x %s", stat.Dev, stat.Ino, stat.Ctim.Nano(), bootID()), err
}
