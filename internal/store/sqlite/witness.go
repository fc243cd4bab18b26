package sqlite

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"

	"github.com/syncline/syncline/internal/store/inherit"
)

// The witness is a small file that every commit rewrites. The commit records
// the file's content and its identity, which no copy can reproduce. If the
// database alone is set back, the content differs; if the directory is copied
// or restored, the identity does; a cloned disk runs under another boot. It is
// never synced, since it proves nothing after a reboot anyway.

func (w *writer) Witness() (string, error) {
	content, err := os.ReadFile(w.witnessPath)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return w.witnessOf(string(content))
}

func (w *writer) Advance() (string, error) {
	w.advanced = true
	content := rand.Text()
	if err := overwrite(w.witnessPath, content); err != nil {
		return "", classify(err)
	}
	return w.witnessOf(content)
}

func (w *writer) witnessOf(content string) (string, error) {
	identity, err := fileIdentity(w.witnessPath)
	return content + " " + identity, err
}

// overwrite does not truncate, which would make some file systems flush at once.
func overwrite(path, content string) error {
	file, err := inherit.Open(path)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}
