package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/auth/keyring"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/inherit"
	"github.com/syncline/syncline/internal/store/sqlite"
)

// ErrOccupied refuses a restore over data that nobody asked to replace.
var ErrOccupied = errors.New("the node holds data already")

// Request says what to restore.
type Request struct {
	From string
	// Collections are those to restore. With none, the node becomes what the backup
	// is, except that it keeps whatever it has of the collections that the backup lacks.
	Collections []string
	// Replace allows data to be replaced. It is kept aside.
	Replace bool
}

// Outcome says what a restore did.
type Outcome struct {
	// Manifest lists only the collections that were restored.
	*Manifest
	// Replaced is the directory that has what the node had before, if anything.
	Replaced string `json:"replaced,omitempty"`
	// Tokens are the changes that were carried over from the replaced data.
	Tokens keyring.Changes `json:"tokens"`
	// Unconfirmed names the tokens that are valid again, though they may have been
	// revoked since: the replaced data could not tell.
	Unconfirmed []string `json:"unconfirmed"`
}

// Restore puts a backup in place. The caller must keep other writers out. Nothing
// changes until all of the backup has been copied and checked; each collection
// is then replaced whole, and a restore that is cut short may be repeated.
func (n Node) Restore(ctx context.Context, request Request) (*Outcome, error) {
	manifest, err := readManifest(request.From)
	if err != nil {
		return nil, err
	}
	present, err := n.Store.AllCollections(ctx)
	if err != nil {
		return nil, err
	}
	present = slices.DeleteFunc(present, manifest.lacks)
	if len(request.Collections) > 0 {
		present = slices.DeleteFunc(
			present, func(name string) bool { return !slices.Contains(request.Collections, name) },
		)
		if err := manifest.narrow(request.Collections); err != nil {
			return nil, err
		}
	}
	if len(present) > 0 && !request.Replace {
		return nil, ErrOccupied
	}

	staged := filepath.Join(n.Data, "restore.tmp")
	defer os.RemoveAll(staged)
	if err := n.stage(ctx, manifest, request.From, staged); err != nil {
		return nil, err
	}
	outcome, names := &Outcome{Manifest: manifest}, manifest.names()
	if len(request.Collections) == 0 && !manifest.lacks(keyring.Collection) ||
		slices.Contains(names, keyring.Collection) {
		if err := n.carryTokens(ctx, staged, outcome); err != nil {
			return nil, fmt.Errorf("carry over the tokens: %w", err)
		}
	}
	if len(present) > 0 {
		outcome.Replaced, err = n.prepareAside(ctx, present)
		if err != nil {
			return nil, fmt.Errorf("keep the present data aside: %w", err)
		}
	}
	for _, name := range systemFirst(slices.Compact(slices.Sorted(slices.Values(append(names, present...))))) {
		if err := n.replace(ctx, name, staged, cmp.Or(outcome.Replaced, filepath.Join(staged, runDir))); err != nil {
			return nil, fmt.Errorf(
				"restore %s: %w; the node is partly restored, so run the restore again, with --replace", name, err,
			)
		}
	}
	return outcome, nil
}

func (m *Manifest) names() (names []string) {
	for _, c := range m.Collections {
		names = append(names, c.Name)
	}
	return names
}

func (m *Manifest) lacks(name string) bool { return m.Lacks[name] != "" }

func (m *Manifest) narrow(wanted []string) error {
	for _, name := range wanted {
		if m.lacks(name) {
			return fmt.Errorf(
				"%w in the backup: %q was damaged when it was made; use an older one", store.ErrNoCollection, name,
			)
		} else if !slices.Contains(m.names(), name) {
			return fmt.Errorf("%w in the backup: %q", store.ErrNoCollection, name)
		}
	}
	m.Lacks = nil
	m.Collections = slices.DeleteFunc(
		m.Collections, func(c Collection) bool { return !slices.Contains(wanted, c.Name) },
	)
	return nil
}

// stage only reads the backup, so that it may be on a read-only medium.
func (n Node) stage(ctx context.Context, manifest *Manifest, from, staged string) error {
	err := cmp.Or(sqlite.Prepare(n.Data), os.RemoveAll(staged), inherit.Mkdir(staged), sqlite.Prepare(staged))
	if err != nil {
		return err
	}
	for _, c := range manifest.Collections {
		err := createDurably(
			filepath.Join(staged, sqlite.FileName(c.Name)),
			func(file io.Writer) error { return c.copyChecked(ctx, file, from) },
		)
		if err != nil {
			return err
		}
	}
	return nil
}

func (n Node) carryTokens(ctx context.Context, staged string, outcome *Outcome) error {
	var history keyring.History
	read := func(s *store.Store) (err error) {
		_, err = s.Check(ctx, keyring.Collection)
		if err == nil {
			history, err = keyring.New(s).History(ctx)
		}
		return err
	}
	var err error
	if n.Store.Shared() {
		err = read(n.Store)
	} else {
		err = withFiles(n.Data, read) // the file must be closed before it moves
	}
	if err != nil && !errors.Is(err, store.ErrDamaged) {
		return err
	}
	err = withFiles(staged, func(files *store.Store) (err error) {
		tokens := keyring.New(files)
		var known bool
		outcome.Tokens, known, err = tokens.CatchUp(ctx, history)
		if err != nil || known {
			return err
		}
		grants, err := tokens.List(ctx)
		for _, grant := range grants {
			outcome.Unconfirmed = append(outcome.Unconfirmed, grant.Name)
		}
		return err
	})
	return cmp.Or(err, checkSettled(staged, keyring.Collection))
}

// prepareAside makes the directory for what is replaced. Files will be moved
// there; what a shared store has is backed up there now.
func (n Node) prepareAside(ctx context.Context, present []string) (string, error) {
	dir := filepath.Join(n.Data, time.Now().UTC().Format("replaced-20060102-150405.000000"))
	err := inherit.Mkdir(dir)
	if err != nil || !n.Store.Shared() {
		return dir, err
	}
	kept, err := n.create(ctx, dir, present)
	if err == nil && len(kept.Lacks) > 0 {
		// What is left of a damaged collection must not be replaced without a copy.
		err = fmt.Errorf("some of it is %w: %v", store.ErrDamaged, kept.Lacks)
	}
	return dir, err
}

func (n Node) replace(ctx context.Context, name, staged, aside string) error {
	if !n.Store.Shared() {
		return sqlite.Replace(ctx, n.Data, name, staged, aside)
	}
	return withFiles(
		staged, func(files *store.Store) error { return files.ReplaceIn(ctx, n.Store, name, n.counter(name)) },
	)
}
