package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
	_ "unsafe" // for go:linkname

	"github.com/gofrs/flock"

	"github.com/syncline/syncline/filelock"
)

// contenderEnv makes this program one of the processes that contend for a lock.
const contenderEnv = "BENCH_LOCK_CONTENDER"

func init() {
	if orders := os.Getenv(contenderEnv); orders != "" {
		var c contender
		if err := cmp.Or(json.Unmarshal([]byte(orders), &c), c.run()); err != nil {
			panic(err)
		}
		os.Exit(0)
	}
	register("lock", benchLock)
}

const ourLock = "filelock"

var locks = []string{ourLock, "flock(2)", "gofrs/flock"}

// contender takes a lock again and again, and prints its turns at the end.
type contender struct {
	Lock, Path  string
	From, Until time.Duration // on the monotonic clock
	WriteShare  float64
	Hold, Rest  time.Duration
}

type turn struct {
	Write                    bool
	Asked, Granted, Released time.Duration
}

// monotonic reads CLOCK_MONOTONIC without a system call, which would itself reorder the contenders.
func monotonic() time.Duration { return time.Duration(nanotime()) }

//go:linkname nanotime runtime.nanotime
func nanotime() int64

func (c *contender) run() error {
	var turns []turn
	for time.Sleep(c.From - monotonic()); monotonic() < c.Until; time.Sleep(c.Rest) {
		t := turn{Write: rand.Float64() < c.WriteShare}
		release, err := c.acquire(&t)
		if err != nil {
			return err
		}
		t.Granted = monotonic()
		time.Sleep(c.Hold)
		t.Released = monotonic()
		if err := release(); err != nil {
			return err
		}
		turns = append(turns, t)
	}
	return json.NewEncoder(os.Stdout).Encode(turns)
}

func (c *contender) acquire(t *turn) (release func() error, err error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	peer := flock.New(c.Path)
	mode, block, retry := filelock.Read, peer.RLock, peer.TryRLockContext
	if t.Write {
		mode, block, retry = filelock.Write, peer.Lock, peer.TryLockContext
	}
	t.Asked = monotonic()
	switch c.Lock {
	case ourLock:
		lock, err := filelock.Acquire(ctx, c.Path, mode)
		return lock.Release, err
	case locks[1]:
		return peer.Close, block()
	}
	_, err = retry(ctx, 10*time.Millisecond)
	return peer.Close, err
}

// contend returns all the contenders' turns, in the order of their grants.
func contend(t *trial, lock string, seconds int, contenders []contender) ([]turn, error) {
	from := monotonic() + 500*time.Millisecond
	var errs []error
	var started []*exec.Cmd
	outputs := make([]bytes.Buffer, len(contenders))
	for i, c := range contenders {
		c.Lock, c.Path, c.From, c.Until = lock, filepath.Join(t.dir, "lock"), from,
			from+time.Duration(t.scaled(1000*seconds))*time.Millisecond
		orders, err := json.Marshal(c)
		cmd := exec.Command("/proc/self/exe")
		cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), contenderEnv+"="+string(orders)), &outputs[i], os.Stderr
		started, errs = append(started, cmd), append(errs, err, cmd.Start())
	}
	var all []turn
	for i, cmd := range started {
		var turns []turn
		errs = append(errs, cmd.Wait(), json.Unmarshal(outputs[i].Bytes(), &turns))
		all = append(all, turns...)
	}
	slices.SortFunc(all, func(a, b turn) int { return cmp.Compare(a.Granted, b.Granted) })
	return all, errors.Join(errs...)
}

func benchLock(t *trial) error {
	const hold = time.Millisecond
	for _, lock := range locks {
		// Only our own lock has targets.
		report := func(what string, got, target float64, unit string) {
			if lock == ourLock {
				atMost(lock+": "+what, got, target, unit)
			} else {
				note(lock+": "+what, "%.2f%s", got, unit)
			}
		}
		mixed, err := contend(t, lock, 15, slices.Repeat([]contender{{WriteShare: 0.5, Hold: hold, Rest: hold}}, 8))
		if err != nil {
			return err
		}
		handOff, outOfOrder, err := auditTurns(mixed)
		if err != nil {
			return fmt.Errorf("%s: %w", lock, err)
		}
		report("hand-off p99", float64(handOff)/float64(time.Millisecond), 1, " ms")
		report(fmt.Sprintf("out of order, of %d", len(mixed)), 100*outOfOrder, 0.1, "%")

		crowd, err := contend(
			t,
			lock,
			3,
			append(
				slices.Repeat([]contender{{Hold: 5 * hold}}, 6), contender{WriteShare: 1, Hold: hold, Rest: 20 * hold},
			),
		)
		if err != nil {
			return err
		}
		report("rounds of 6 readers waited", roundsWaited(crowd, 6), 1, "")
	}
	return nil
}

// auditTurns returns the 99th percentile of the time from a release to the grant
// that waited for it, and the share of grants that passed an earlier, conflicting request.
func auditTurns(turns []turn) (handOff time.Duration, outOfOrder float64, err error) {
	var handOffs []time.Duration
	var anyReleased, writeReleased time.Duration
	for _, t := range turns {
		freed := writeReleased
		if t.Write {
			freed, writeReleased = anyReleased, t.Released
		}
		anyReleased = max(anyReleased, t.Released)
		if t.Granted < freed {
			return 0, 0, errors.New("two holders overlapped")
		} else if t.Asked < freed {
			handOffs = append(handOffs, t.Granted-freed)
		}
	}
	if len(handOffs) == 0 {
		return 0, 0, errors.New("nobody had to wait")
	}
	passed := 0
	anyAsked, writeAsked := time.Duration(math.MaxInt64), time.Duration(math.MaxInt64)
	for _, t := range slices.Backward(turns) {
		if writeAsked < t.Asked || t.Write && anyAsked < t.Asked {
			passed++
		}
		anyAsked = min(anyAsked, t.Asked)
		if t.Write {
			writeAsked = min(writeAsked, t.Asked)
		}
	}
	slices.Sort(handOffs)
	return handOffs[len(handOffs)*99/100], float64(passed) / float64(len(turns)), nil
}

// roundsWaited returns the most read turns, for each reader, that ended while one write waited.
func roundsWaited(turns []turn, readers int) float64 {
	most := 0
	for _, write := range turns {
		if !write.Write {
			continue
		}
		ended := 0
		for _, read := range turns {
			if !read.Write && read.Released > write.Asked && read.Released <= write.Granted {
				ended++
			}
		}
		most = max(most, ended)
	}
	return float64(most) / float64(readers)
}
