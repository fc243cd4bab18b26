//go:build linux

package filelock_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/filelock"
)

func openJournal(dir string) (*os.File, error) {
	return os.OpenFile(filepath.Join(dir, "journal"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
}

// work reads and increments a shared counter until it is killed, and notes all
// that it does in a journal, which O_APPEND puts in order.
func work(dir string, locking bool) error {
	journal, err := openJournal(dir)
	if err != nil {
		return err
	}
	counter, err := os.OpenFile(filepath.Join(dir, "counter"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	note := func(event string, value int) { fmt.Fprintln(journal, os.Getpid(), event, value) }
	read := func() int {
		var text [12]byte
		size, _ := counter.ReadAt(text[:], 0)
		n, _ := strconv.Atoi(string(text[:size]))
		return n
	}
	for {
		mode, release := []filelock.Mode{filelock.Read, filelock.Write}[rand.N(2)], func() error { return nil }
		if locking {
			// Some waits are given up, at any point up to the grant.
			patience := time.Minute
			if rand.N(30) == 0 {
				patience = rand.N(5 * time.Millisecond)
			}
			ctx, cancel := context.WithTimeout(context.Background(), patience)
			lock, err := filelock.Acquire(ctx, filepath.Join(dir, "lock"), mode)
			gaveUp := ctx.Err() != nil
			cancel()
			if err != nil && gaveUp {
				continue
			} else if err != nil {
				return err
			}
			release = lock.Release
		}
		note(string(mode), 0)
		n := read()
		time.Sleep(rand.N(200 * time.Microsecond))
		if mode == filelock.Write {
			if _, err := counter.WriteAt(fmt.Appendf(nil, "%012d", n+1), 0); err != nil {
				return err
			}
			note("wrote", n+1)
		} else if read() != n {
			note("torn", n)
		}
		note("left", 0)
		if err := release(); err != nil {
			return err
		}
	}
}

type findings struct{ writes, overlaps, torn, lost int }

func audit(t *testing.T, dir string) (found findings) {
	journal, err := os.ReadFile(filepath.Join(dir, "journal"))
	check(t, err)
	inside, doomed, highest := map[string]string{}, map[string]bool{}, 0
	for line := range strings.Lines(string(journal)) {
		fields := strings.Fields(line)
		if len(fields) != 3 {
			continue // still being written
		}
		switch pid, event := fields[0], fields[1]; event {
		case "read", "write":
			if len(inside) > 0 && (event == "write" || slices.Contains(slices.Collect(maps.Values(inside)), "write")) {
				found.overlaps++
			}
			if !doomed[pid] {
				inside[pid] = event
			}
		case "left", "doomed":
			delete(inside, pid)
			doomed[pid] = doomed[pid] || event == "doomed"
		case "torn":
			found.torn++
		case "wrote":
			n, _ := strconv.Atoi(fields[2])
			found.writes++
			if n <= highest {
				found.lost++
			}
			highest = max(highest, n)
		}
	}
	return found
}

// stress keeps a dozen workers going, killing one at random every few
// milliseconds, until the findings are enough.
func stress(t *testing.T, locking bool, enough func(findings) bool) findings {
	dir := t.TempDir()
	journal, err := openJournal(dir)
	check(t, err)
	defer journal.Close()
	start := func() *exec.Cmd {
		cmd := exec.Command(os.Args[0], "work", dir, strconv.FormatBool(locking))
		cmd.Stderr = os.Stderr
		check(t, cmd.Start())
		return cmd
	}
	kill := func(cmd *exec.Cmd) {
		fmt.Fprintln(journal, cmd.Process.Pid, "doomed", 0) // it cannot say that it has left
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if cmd.ProcessState.Exited() {
			t.Errorf("a worker ended by itself: %v", cmd.ProcessState)
		}
	}
	var workers []*exec.Cmd
	defer func() {
		for _, cmd := range workers {
			kill(cmd)
		}
	}()
	for range 12 {
		workers = append(workers, start())
	}
	random := rand.New(rand.NewPCG(1, 2))
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		for range 50 {
			time.Sleep(time.Duration(random.IntN(20)) * time.Millisecond)
			victim := random.IntN(len(workers))
			kill(workers[victim])
			workers[victim] = start()
		}
		if found := audit(t, dir); enough(found) {
			return found
		}
	}
	t.Fatalf("after a minute: %+v", audit(t, dir))
	return findings{}
}

func TestKilledProcessesNeverOverlapTearOrLose(t *testing.T) {
	found := stress(t, true, func(f findings) bool { return f.writes >= 500 })
	if found != (findings{writes: found.writes}) {
		t.Errorf("%+v", found)
	}
}

func TestTheSameWorkFailsWithoutTheLock(t *testing.T) {
	stress(t, false, func(f findings) bool { return f.overlaps > 0 && f.torn > 0 && f.lost > 0 })
}
