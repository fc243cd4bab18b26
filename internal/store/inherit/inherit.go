// Package inherit creates files that take after their directory: its owner, its
// group and their permissions, whatever the umask. What root or a member of the
// group creates in a service's directory so stays the service's to write.
// Others get no access.
package inherit

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	fileBits = 0o660
	dirBits  = 0o770 | fs.ModeSetgid
)

// Create creates a file that must not exist, and opens it for writing.
func Create(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, fileBits)
	if err == nil {
		adopt(file, filepath.Dir(path), fileBits)
	}
	return file, err
}

// Open opens a file for writing, and creates it if need be. It follows no
// symbolic link, which the directory's owner could aim at one of root's files.
func Open(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|noFollow, 0)
	if errors.Is(err, fs.ErrNotExist) {
		file, err = Create(path)
		if errors.Is(err, fs.ErrExist) {
			return os.OpenFile(path, os.O_WRONLY|noFollow, 0)
		}
	}
	return file, err
}

// Touch creates an empty file, unless there is one.
func Touch(path string) error {
	file, err := Create(path)
	if err == nil {
		return file.Close()
	}
	return unlessExists(err)
}

// Mkdir creates a directory, unless there is one.
func Mkdir(path string) error {
	err := os.Mkdir(path, dirBits.Perm())
	if err == nil {
		adoptPath(path, filepath.Dir(path), dirBits)
	}
	return unlessExists(err)
}

// Companions prepares for opening a SQLite database, whose driver would create
// its log and index by the umask alone. They take after the database instead.
// Call opened afterwards, in case another process removed them meanwhile.
func Companions(database string) (opened func()) {
	for _, suffix := range companions {
		_ = Touch(database + suffix) // the driver reports what is in the way
	}
	MatchCompanions(database)
	return func() { MatchCompanions(database) }
}

var companions = []string{"-wal", "-shm"}

// MatchCompanions makes those of a database's companions that exist take after it.
func MatchCompanions(database string) {
	for _, suffix := range companions {
		adoptPath(database+suffix, database, fs.ModePerm)
	}
}

// Share is for a new file that other code created, and others may be meant to
// read. It adds what Create gives, and takes no permission away.
func Share(path string) {
	file, err := os.OpenFile(path, os.O_RDONLY|noFollow, 0)
	if err != nil {
		return
	}
	defer file.Close()
	own, ownErr := file.Stat()
	if dir, err := os.Stat(filepath.Dir(path)); err == nil && ownErr == nil {
		chown(file, dir)
		_ = file.Chmod(own.Mode() | dir.Mode()&fileBits)
	}
}

func adoptPath(path, model string, bits fs.FileMode) {
	if file, err := os.OpenFile(path, os.O_RDONLY|noFollow, 0); err == nil {
		defer file.Close()
		adopt(file, model, bits)
	}
}

// adopt does what it may: only root gives files away, and some file systems
// have neither owners nor modes.
func adopt(file *os.File, model string, bits fs.FileMode) {
	if info, err := os.Stat(model); err == nil {
		chown(file, info)
		_ = file.Chmod(info.Mode() & bits)
	}
}

func unlessExists(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
