// Package backup copies a store to a directory and back.
//
// A backup is a data directory and a manifest. The manifest is written last and
// has a checksum of each file, so only a finished, unchanged backup has a valid one.
package backup

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/inherit"
	"github.com/syncline/syncline/internal/store/sqlite"
)

const manifestFile = "backup.json"

// Manifest describes a finished backup.
type Manifest struct {
	Format int64  `json:"format"`
	Node   string `json:"node"`
	// Version is the release that made the backup.
	Version string `json:"version"`
	// StartedAt is a moment whose every commit the backup has.
	StartedAt   time.Time    `json:"startedAt"`
	Collections []Collection `json:"collections"`
	// Lacks says, by name, why collections were too damaged to be saved.
	Lacks map[string]string `json:"lacks,omitempty"`
}

// Collection describes one file of a backup.
type Collection struct {
	Name    string `json:"name"`
	Records int64  `json:"records"`
	Bytes   int64  `json:"bytes"`
	SHA256  string `json:"sha256"`
}

// Verify reads a backup whole. If it is not as it was written, the error is a store.ErrDamaged.
func Verify(ctx context.Context, dir string) (*Manifest, error) {
	manifest, err := readManifest(dir)
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, c := range manifest.Collections {
		errs = append(errs, c.copyChecked(ctx, io.Discard, dir))
	}
	return manifest, errors.Join(errs...)
}

func readManifest(dir string) (*Manifest, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, manifestFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf(
			"%s is no backup, or an unfinished or %w one: it has no %s", dir, store.ErrDamaged, manifestFile,
		)
	} else if err != nil {
		return nil, err
	}
	var manifest Manifest
	err = json.Unmarshal(text, &manifest)
	if err := store.CheckFormat(dir, manifest.Format); err != nil {
		return nil, err
	}
	if err == nil && len(manifest.Collections) == 0 {
		err = errors.New("it lists no collections")
	}
	for _, c := range manifest.Collections {
		err = errors.Join(err, record.CheckCollection(strings.TrimPrefix(c.Name, "_")))
	}
	if err != nil {
		return nil, fmt.Errorf("%s is %w: %w", path, store.ErrDamaged, err)
	}
	return &manifest, nil
}

// write needs no draft: a part of the text is not valid JSON.
func (m *Manifest) write(dir string) error {
	err := createDurably(filepath.Join(dir, manifestFile), func(file io.Writer) error {
		encoder := json.NewEncoder(file)
		encoder.SetIndent("", "  ")
		return encoder.Encode(m)
	})
	if err != nil {
		return err
	}
	return sqlite.SyncDir(dir)
}

func createDurably(path string, fill func(io.Writer) error) error {
	file, err := inherit.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Sync(), file.Close())
}

// copyChecked copies the collection's file out of a backup, and then fails if it has changed.
func (c Collection) copyChecked(ctx context.Context, to io.Writer, dir string) error {
	path := filepath.Join(dir, sqlite.FileName(c.Name))
	_, sum, err := copySummed(ctx, to, path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the backup is %w: %s is missing", store.ErrDamaged, path)
	case err == nil && sum != c.SHA256:
		return fmt.Errorf("the backup is %w: %s has changed since it was written", store.ErrDamaged, path)
	}
	return err
}

func copySummed(ctx context.Context, to io.Writer, path string) (size int64, sum string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, "", err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	hash := sha256.New()
	size, err = io.Copy(io.MultiWriter(to, hash), file)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return size, hex.EncodeToString(hash.Sum(nil)), err
}
