//go:build linux

package filelock_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/syncline/syncline/filelock"
)

// TestMain doubles as the other processes in these tests.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "hold" {
		if _, err := filelock.Acquire(context.Background(), os.Args[2], filelock.Mode(os.Args[3])); err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println("granted")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	if len(os.Args) == 4 && os.Args[1] == "work" {
		panic(work(os.Args[2], os.Args[3] == "true"))
	}
	os.Exit(m.Run())
}

// holder is a process that takes a lock and keeps it until it is killed.
type holder struct {
	*exec.Cmd
	output *bufio.Reader
}

func startHolder(t *testing.T, path string, mode filelock.Mode, inherited ...*filelock.Lock) holder {
	t.Helper()
	cmd := exec.Command(os.Args[0], "hold", path, string(mode))
	for _, lock := range inherited {
		check(t, lock.PassTo(cmd))
	}
	_, err := cmd.StdinPipe()
	check(t, err)
	output, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	h := holder{cmd, bufio.NewReader(output)}
	t.Cleanup(h.kill)
	return h
}

func (h holder) kill() {
	_ = h.Process.Kill()
	_ = h.Wait()
}

func (h holder) expect(t *testing.T, want string) {
	t.Helper()
	if line, _ := h.output.ReadString('\n'); !strings.Contains(line, want) {
		t.Fatalf("the process said %q, want %q", line, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func lockPath(t *testing.T) string { return filepath.Join(t.TempDir(), "table.lock") }

func acquire(t *testing.T, path string, mode filelock.Mode) *filelock.Lock {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	lock, err := filelock.Acquire(ctx, path, mode)
	check(t, err)
	t.Cleanup(func() { check(t, lock.Release()) })
	return lock
}

func isFree(t *testing.T, path string, mode filelock.Mode) bool {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	lock, err := filelock.Acquire(ctx, path, mode)
	if errors.Is(err, context.Canceled) {
		return false
	}
	check(t, err)
	check(t, lock.Release())
	return true
}

// awaitState waits until exactly these processes hold the lock and wait for it.
func awaitState(t *testing.T, path string, holders, waiters []int) {
	t.Helper()
	samePID := func(p filelock.Process, pid int) bool { return p.PID == pid }
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		states, err := filelock.Inspect(path)
		check(t, err)
		state := states[path]
		if slices.EqualFunc(state.Holders, holders, samePID) && slices.EqualFunc(state.Waiters, waiters, samePID) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("the state is %v, want holders %v and waiters %v", state, holders, waiters)
		}
	}
}

func TestReadersShareAndWritersExclude(t *testing.T) {
	for _, held := range []filelock.Mode{filelock.Read, filelock.Write} {
		for _, wanted := range []filelock.Mode{filelock.Read, filelock.Write} {
			path := lockPath(t)
			acquire(t, path, held)
			if got, want := isFree(t, path, wanted), held == filelock.Read && wanted == filelock.Read; got != want {
				t.Errorf("%s while %s is held: granted = %v", wanted, held, got)
			}
		}
	}
}

func TestGrantsFollowArrivalAndSurviveKills(t *testing.T) {
	path := lockPath(t)
	first := acquire(t, path, filelock.Read)
	var queue []holder
	var pids []int
	for _, mode := range []filelock.Mode{filelock.Write, filelock.Read, filelock.Read, filelock.Write, filelock.Write, filelock.Read} {
		h := startHolder(t, path, mode)
		queue, pids = append(queue, h), append(pids, h.Process.Pid)
		awaitState(t, path, []int{os.Getpid()}, pids)
	}
	check(t, first.Release())
	awaitState(t, path, pids[:1], pids[1:])
	queue[0].kill()
	awaitState(t, path, pids[1:3], pids[3:])
	queue[3].kill() // a waiter
	queue[1].kill()
	queue[2].kill()
	awaitState(t, path, pids[4:5], pids[5:])
	queue[4].kill()
	queue[5].expect(t, "granted")
}

func TestCancelledWaitNamesTheHolderAndLeavesTheQueue(t *testing.T) {
	path := lockPath(t)
	reader := startHolder(t, path, filelock.Read)
	reader.expect(t, "granted")
	ctx, cancel := context.WithCancelCause(t.Context())
	failed := make(chan error)
	go func() {
		_, err := filelock.Acquire(ctx, path, filelock.Write)
		failed <- err
	}()
	awaitState(t, path, []int{reader.Process.Pid}, []int{os.Getpid()})
	behind := startHolder(t, path, filelock.Read)
	awaitState(t, path, []int{reader.Process.Pid}, []int{os.Getpid(), behind.Process.Pid})

	cause := errors.New("out of patience")
	cancel(cause)
	if err := <-failed; !errors.Is(err, cause) ||
		!strings.Contains(err.Error(), fmt.Sprintf("pid %d, read", reader.Process.Pid)) {
		t.Errorf("got %v, want the cause and the holder", err)
	}
	behind.expect(t, "granted")
}

func TestPlainFlockIsExcludedBothWays(t *testing.T) {
	path := lockPath(t)
	lock := acquire(t, path, filelock.Write)
	file, err := os.Open(path)
	check(t, err)
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB); !errors.Is(err, syscall.EAGAIN) {
		t.Fatalf("flock under a write lock: %v", err)
	}
	check(t, lock.Release())
	check(t, syscall.Flock(int(file.Fd()), syscall.LOCK_SH))

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := filelock.Acquire(ctx, path, filelock.Write); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("write lock under a shared flock: %v", err)
	}
	writer := startHolder(t, path, filelock.Write)
	awaitState(t, path, []int{os.Getpid()}, []int{writer.Process.Pid})
	check(t, file.Close())
	writer.expect(t, "granted")
}

func TestHeirsTakeTurnsInsideTheLockAndKeepItAlive(t *testing.T) {
	path := lockPath(t)
	lock := acquire(t, path, filelock.Write)
	first := startHolder(t, path, filelock.Write, lock)
	first.expect(t, "granted")
	second := startHolder(t, path, filelock.Write, lock)
	check(t, lock.Release())
	if isFree(t, path, filelock.Read) {
		t.Fatal("the lock ended before its heirs")
	}
	first.kill()
	second.expect(t, "granted")
	second.kill()
	acquire(t, path, filelock.Write)
}

func TestInheritedReadLock(t *testing.T) {
	path := lockPath(t)
	lock := acquire(t, path, filelock.Read)
	writer := startHolder(t, path, filelock.Write)
	awaitState(t, path, []int{os.Getpid()}, []int{writer.Process.Pid})
	startHolder(t, path, filelock.Read, lock).expect(t, "granted")
	startHolder(t, path, filelock.Write, lock).expect(t, filelock.ErrInheritedRead.Error())
	startHolder(t, lockPath(t), filelock.Write, lock).expect(t, "granted")
}

func TestAnInheritedLockThatHasEndedGivesNoRights(t *testing.T) {
	path := lockPath(t)
	lock := acquire(t, path, filelock.Write)
	cmd := exec.Command("true")
	check(t, lock.PassTo(cmd))
	check(t, lock.Release())
	name, value, _ := strings.Cut(cmd.Env[len(cmd.Env)-1], "=")
	t.Setenv(name, value)
	acquire(t, path, filelock.Write)
	if isFree(t, path, filelock.Write) {
		t.Fatal("a stale inheritance let a second writer in")
	}
}
