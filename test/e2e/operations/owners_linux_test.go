package operations

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/syncline/syncline/test/e2e"
)

// operate leaves every kind of file in a data directory, with a umask that would
// keep them all from the group. who is nil for this process's own user.
func operate(t *testing.T, binary, dir, name string, who *syscall.Credential) {
	t.Helper()
	const script = `umask 077; set -e
		printf 'sinks: {%s: {collection: %s, sql: {url: "sqlite:%s/%s.sqlite"}}}' $1 $1 "$SYNCLINE_DATA" $1 >$1.yaml
		"$0" token create $1 --admin; "$0" put shared $1 {}; "$0" put $1 a {}; "$0" --config $1.yaml sink deliver
		"$0" lock --write $1-lock -- true; "$0" backup $1-backup; "$0" restore --replace $1-backup; "$0" put shared $1-again {}`
	cmd := exec.Command("sh", "-c", script, binary, name)
	cmd.Dir, cmd.Env = filepath.Dir(dir), append(os.Environ(), "SYNCLINE_DATA="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: who}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("as %s: %v\n%s", name, err, output)
	}
}

func TestOperatorsLeaveTheDataWritableByTheService(t *testing.T) {
	t.Parallel()
	home, err := os.MkdirTemp("", "syncline-owners-")
	must(t, err)
	defer os.RemoveAll(home)
	binary, dir := filepath.Join(home, "syncline"), filepath.Join(home, "data")
	must(t, exec.Command("install", "-m", "755", e2e.Binary, binary).Run())
	must(t, os.Chmod(home, 0o777))
	must(t, os.Mkdir(dir, 0o700))
	must(t, os.Chmod(dir, 0o770))

	// Only root can act as others. Anyone else still checks the modes.
	const service, member, group = 61001, 61002, 61003
	root := os.Geteuid() == 0
	if root {
		must(t, os.Chown(dir, service, group))
	}
	operate(t, binary, dir, "operator", nil)
	if root {
		operate(t, binary, dir, "member", &syscall.Credential{Uid: member, Gid: member, Groups: []uint32{group}})
		operate(t, binary, dir, "service", &syscall.Credential{Uid: service, Gid: group})
	}
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if owner := info.Sys().(*syscall.Stat_t); info.Mode()&0o667 != 0o660 ||
			root && (owner.Uid == 0 || owner.Gid != group) {
			t.Errorf("%s is %v, of %d:%d", path, info.Mode(), owner.Uid, owner.Gid)
		}
		return nil
	}))
}
