package sqlite

import (
	"crypto/rand"
	"io"
	"os"
	"path/filepath"

	"github.com/syncline/syncline/internal/store"
)

// The reserve binds no other program. So a small disk has a file of ballast,
// which is given up when there is no room even to open a database and prune it.
const (
	maxBallast = 4 << 20
	// ample is the free space above which no ballast is worth writing.
	ample = 1 << 30
)

func ballastPath(dir string) string { return filepath.Join(dir, "run", "ballast") }

// TendBallast lays or drops a data directory's ballast, as its disk requires.
func TendBallast(dir string) {
	space := spaceAt(dir)
	dropBallast(dir, space)
	if space.Free <= 2*space.Reserve() || space.Free >= ample {
		return
	}
	if file, err := os.OpenFile(ballastPath(dir), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		// No file system can compress this, and less than all of it is still of use.
		_, _ = io.CopyN(file, rand.Reader, min(space.Reserve()/4, maxBallast))
		_ = file.Close()
	}
}

func dropBallast(dir string, space store.Space) {
	if space.Free < min(space.Reserve()/4, maxBallast) {
		_ = os.Remove(ballastPath(dir)) // it may be gone already
	}
}
