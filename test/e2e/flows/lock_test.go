//go:build linux

package flows_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/testkit/proc"
	"github.com/syncline/syncline/internal/testkit/servers"
	"github.com/syncline/syncline/test/e2e"
)

func TestAHolderIsNamedAndOutlivesItsWrapper(t *testing.T) {
	n := e2e.NewNode(t, "")
	// The command ends when the test's directory is removed, at the latest.
	n.WriteFile("hold", "")
	wrapper := n.Start(
		"lock", "--write", "c", "--", "sh", "-c", "exec > pid 2>&1; echo $$; while test -e hold; do sleep 0.05; done",
	)
	e2e.Eventually(t, "the lock is held", func() bool { return strings.HasSuffix(read(n, "pid"), "\n") })
	holder := fmt.Sprintf("sh (pid %s, write)", strings.TrimSpace(read(n, "pid")))
	wrapper.Kill()
	if result := n.Fail(holder, "lock", "--read", "c", "--timeout", "50ms", "--", "true"); result.Code != 75 {
		t.Error(result)
	}
	put := n.Start("put", "c", "a", "{}")
	e2e.Eventually(t, "status shows the holder and the waiter", func() bool {
		status := n.Try("", "status").Stdout
		return strings.Contains(status, holder) &&
			strings.Contains(status, fmt.Sprintf("syncline (pid %d, write)", put.Cmd.Process.Pid))
	})
	n.Run("lock", "--write", "other", "rm", "hold")
	<-put.Done
	if put.Err != nil {
		t.Error(put.Err)
	}
}

func TestCommandsInsideTheLock(t *testing.T) {
	n := e2e.NewNode(t, "")
	contains(t, n.Run(
		"--data", "elsewhere", "lock", "--write", "c,d", "--", "sh", "-c",
		`cd / && syncline put c a '{"n":1}' && syncline lock --write d -- syncline put d a '{}' && syncline get c a`,
	), `{"n":1}`)
	n.Run("--data", "elsewhere", "get", "d", "a")
	n.Fail("cannot write", "lock", "--read", "c", "--", "syncline", "put", "c", "a", "{}")
	for script, want := range map[string]int{"exit 7": 7, "kill $$": 143} {
		if result := n.Try("", "lock", "--read", "c", "--", "sh", "-c", script); result.Code != want {
			t.Errorf("%s: %s", script, result)
		}
	}
	n.Fail("not a collection name", "lock", "--read", "../c", "--", "true")
}

func TestStockToolsReadTheTables(t *testing.T) {
	flock, sqlite := servers.Program(t, "flock"), servers.Program(t, "sqlite3")
	n := e2e.NewNode(t, "")
	n.Run("put", "c", "a", `{"n":5}`)
	cmd := exec.Command(flock, "--shared", "syncline-data/c.lock", sqlite, "-readonly", "syncline-data/c.db",
		"SELECT id, json_extract(data, '$.n') FROM records WHERE data IS NOT NULL")
	cmd.Dir = n.Dir
	if rows, err := cmd.CombinedOutput(); string(rows) != "a|5\n" {
		t.Errorf("%s: %v", rows, err)
	}
}

// Every deposit adds 1 to the total and a receipt, in one write. Whatever is
// killed and whenever, the total must be the number of receipts.
const ledger = `flows:
  f:
    services:
      deposit:
        class: control
        reads: [{collection: ledger, prefix: total, mode: all}]
        writes: ledger
        run: [sh, lines.sh]
`

// deposits runs workers that are killed at random, until the ledger's total and receipts are enough.
func deposits(t *testing.T, workers [][]string, enough func(total, receipts int) bool) (total, receipts int) {
	n := e2e.NewNode(t, ledger)
	n.WriteFile("lines.sh", `n=$(sed 's/.*"n"://; s/}*$//')
test -n "$n" || exit 1
printf '{"id":"total","data":{"n":%d}}\n{"id":"receipt/%s","data":{}}\n' $((n + 1)) "$(cat /proc/sys/kernel/random/uuid)"`)
	n.WriteFile(
		"deposit.sh", `lines=$(syncline get ledger total | sh lines.sh) && echo "$lines" | syncline import ledger -`,
	)
	n.Run("put", "ledger", "total", `{"n":0}`)

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	for i, args := range workers {
		running.Go(func() {
			random := rand.New(rand.NewPCG(4, uint64(i)))
			for took := time.Second; ctx.Err() == nil; {
				life := proc.Patience
				if random.IntN(3) == 0 {
					life = time.Duration(random.Int64N(int64(took)))
				}
				mortal, cancel := context.WithTimeout(ctx, life)
				cmd, began := n.Command(mortal, args...), time.Now()
				cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
				cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
				if _, err := cmd.CombinedOutput(); err == nil {
					took = time.Since(began)
				}
				cancel()
			}
		})
	}
	e2e.Eventually(t, "there have been enough deposits", func() bool {
		time.Sleep(100 * time.Millisecond)
		lines := strings.Split(n.Run("export", "ledger"), "\n")
		var last struct{ Data struct{ N int } }
		if err := json.Unmarshal([]byte(lines[len(lines)-1]), &last); err != nil {
			t.Fatal(err)
		}
		total, receipts = last.Data.N, len(lines)-1
		return enough(total, receipts)
	})
	return total, receipts
}

func TestKilledProgramsAndFlowsLoseNoWrite(t *testing.T) {
	locked, flow := []string{"lock", "--write", "ledger", "sh", "deposit.sh"}, []string{"flow", "run", "f"}
	total, receipts := deposits(
		t, [][]string{locked, locked, locked, locked, flow, flow},
		func(total, receipts int) bool { return total != receipts || total >= 30 },
	)
	if total != receipts {
		t.Errorf("a total of %d from %d deposits", total, receipts)
	}
}

func TestTheSameProgramsLoseWritesWithoutTheLock(t *testing.T) {
	unlocked := []string{"lock", "--read", "unrelated", "sh", "deposit.sh"}
	deposits(
		t, [][]string{unlocked, unlocked, unlocked, unlocked},
		func(total, receipts int) bool { return total < receipts },
	)
}
