package sources_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/testkit/servers"
	"github.com/syncline/syncline/test/e2e"
)

// againWithOwnMounts runs the test once more, in a process that may mount file
// systems which no other sees.
func againWithOwnMounts(t *testing.T) {
	again := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), builtVariable+"="+e2e.Binary)
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   syscall.CLONE_NEWUSER,
		Unshareflags: syscall.CLONE_NEWNS,
		UidMappings:  []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings:  []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	switch output, err := again.CombinedOutput(); {
	case again.ProcessState == nil || strings.Contains(string(output), "--- SKIP"):
		servers.Skip(t, "cannot mount a small disk in a user namespace: %v\n%s", err, output)
	case err != nil:
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestAFullDisk(t *testing.T) {
	if os.Getenv(builtVariable) == "" {
		againWithOwnMounts(t)
		return
	}
	disk := t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=24m"); err != nil {
		servers.Skip(t, "%v", err)
	}
	defer syscall.Unmount(disk, syscall.MNT_DETACH)
	ballast := filepath.Join(disk, "ballast")
	if err := os.WriteFile(ballast, make([]byte, 22<<20), 0o600); err != nil {
		t.Fatal(err)
	}
	platform := stopped(sim.Config{Devices: sim.Names("d", 10), Period: 10 * time.Minute}, 701)
	n := e2e.NewNode(t, river(t, platform, "lookback: 0"))
	n.Env = []string{"SYNCLINE_DATA=" + filepath.Join(disk, "data")}

	p, _ := n.Serve()
	if _, err := p.Await(`(paused until readings can be stored.*the disk is full)`); err != nil {
		t.Fatal(err)
	}
	p.Kill()
	n.Fail("the disk is full", "poll", "--once")

	p, _ = n.Serve()
	if _, err := p.Await(`(the disk is full)`); err != nil {
		t.Fatal(err)
	}
	if err := os.Remove(ballast); err != nil {
		t.Fatal(err)
	}
	e2e.Eventually(t, "the node resumes by itself", func() bool { return records(n) >= 7010 })
	mirrors(t, n.Run("export", "river"), platform, 7010)
}
