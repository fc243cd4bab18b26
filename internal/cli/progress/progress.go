// Package progress shows that long work is advancing.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

// A terminal's line is redrawn often; a log gets a new line now and then.
const (
	firstAfter    = time.Second
	terminalEvery = 250 * time.Millisecond
	logEvery      = 10 * time.Second
	clearLine     = "\r\x1b[K"
)

// Start shows describe's line on w until stop is called, which may be more
// than once. Work that ends within a second shows nothing. describe runs on
// another goroutine.
func Start(w io.Writer, describe func() string) (stop func()) {
	file, isFile := w.(*os.File)
	terminal := isFile && term.IsTerminal(int(file.Fd()))
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		timer, drawn := time.NewTimer(firstAfter), false
		defer timer.Stop()
		for {
			select {
			case <-done:
				if drawn {
					fmt.Fprint(w, clearLine)
				}
				return
			case <-timer.C:
			}
			drawn = terminal
			if terminal {
				fmt.Fprint(w, clearLine, describe())
				timer.Reset(terminalEvery)
			} else {
				fmt.Fprintln(w, describe())
				timer.Reset(logEvery)
			}
		}
	})
	return sync.OnceFunc(func() {
		close(done)
		running.Wait()
	})
}
