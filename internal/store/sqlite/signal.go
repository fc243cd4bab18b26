package sqlite

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	signalSuffix = ".changed"
	// signalBackstop covers a writer killed between its commit and its signal.
	signalBackstop = time.Minute
)

// signal tells other processes of a commit. The database's own files will not
// do: they change before the commit is visible.
func (b *Backend) signal(collection string) {
	_ = overwrite(b.runPath(collection+signalSuffix), "\n") // the backstop covers a failure
}

// Listen implements store.Backend.
func (b *Backend) Listen(changed func(collection string)) error {
	if err := Prepare(b.dir); err != nil {
		return err
	}
	listener, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("watch %s: %w", b.dir, err)
	}
	if err := listener.Add(b.runPath("")); err != nil {
		_ = listener.Close()
		return fmt.Errorf("watch %s: %w", b.dir, err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.listener = listener
	go relaySignals(listener, changed)
	return nil
}

func relaySignals(listener *fsnotify.Watcher, changed func(collection string)) {
	backstop := time.NewTicker(signalBackstop)
	defer backstop.Stop()
	for {
		select {
		case event, open := <-listener.Events:
			if !open {
				return
			}
			if collection, ok := strings.CutSuffix(filepath.Base(event.Name), signalSuffix); ok {
				changed(collection)
			}
		case err := <-listener.Errors:
			if err != nil { // events were dropped
				changed("")
			}
		case <-backstop.C:
			changed("")
		}
	}
}
