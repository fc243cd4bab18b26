package operations

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/syncline/syncline/test/e2e"
)

func execSQL(statement string) func(path string) error {
	return func(path string) error {
		db, err := sqlite3.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(db.Exec(statement), db.Close())
	}
}

func overwriteAt(offset int64) func(path string) error {
	return func(path string) error {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		_, err = file.WriteAt(bytes.Repeat([]byte{0xA5}, 4096), offset)
		return errors.Join(err, file.Close())
	}
}

func TestIntegrityFindsDamageAndItsAdviceMendsIt(t *testing.T) {
	t.Parallel()
	n := e2e.NewNode(t, "")
	fill(t, n, "readings", 2000)
	n.Run("put", "notes", "a", `{"v":1}`)
	wantIn(t, n.Run("integrity"), "No damage found: 2,001 records in 2 collections")
	dir := backUp(t, n)
	n.Run("put", "notes", "a", `{"v":2}`)

	for name, damage := range map[string]func(path string) error{
		"header":      overwriteAt(0),
		"page":        overwriteAt(10 * 8192),
		"cut short":   func(path string) error { return os.Truncate(path, 6*8192) },
		"emptied":     func(path string) error { return os.Truncate(path, 0) },
		"data":        func(path string) error { return replaceIn(path, `number 1234"}`, `number 1234"]`) },
		"versions":    execSQL(`UPDATE records SET meta = x'ff' WHERE id = 'r5'`),
		"missing row": execSQL(`DELETE FROM records WHERE id = 'r5'`),
		"state":       execSQL(`DELETE FROM cursors`),
	} {
		must(t, damage(inData(n, "readings.db")))
		result := n.Try("", "integrity")
		if result.Code != 4 || !strings.Contains(result.Stdout, "restore --replace BACKUP readings") ||
			!strings.Contains(result.Stdout, "Sound: notes") {
			t.Errorf("%s: %s", name, result)
		}
		wantIn(t, n.Run("restore", "--replace", dir, "readings"), "2,000 records")
	}
	n.Run("integrity")
	wantIn(t, n.Run("get", "notes", "a"), `{"v":2}`)
}

func TestADamagedCollectionIsOneProblem(t *testing.T) {
	t.Parallel()
	n := e2e.NewNode(t, "collections: {bad: {keep: 1d}}\n")
	n.Run("token", "create", "gateway", "--allow", "*:rw")
	n.Run("put", "bad", "a", "{}")
	n.Run("put", "good", "a", "{}")
	must(t, os.Truncate(inData(n, "bad.db"), 0))
	wantIn(t, n.Run("status"), "1 problem.\n  ! collection bad: ")

	dir := t.TempDir()
	for _, command := range [][]string{{"backup", dir}, {"backup", "--verify", dir}} {
		if result := n.Fail("The backup lacks bad", command...); result.Code != 4 {
			t.Error(result)
		}
	}
	restored := e2e.NewNode(t, "")
	wantIn(t, restored.Run("restore", dir), "The backup lacks bad")
	restored.Run("get", "good", "a")
}

func TestANewerFormatIsNotTakenForDamage(t *testing.T) {
	t.Parallel()
	n := e2e.NewNode(t, "")
	n.Run("put", "notes", "a", "{}")
	must(t, execSQL("PRAGMA user_version = 99")(inData(n, "notes.db")))
	for _, command := range [][]string{{"integrity"}, {"backup", "copy"}, {"put", "notes", "b", "{}"}} {
		if result := n.Fail("upgrade Syncline", command...); result.Code != 1 {
			t.Error(result)
		}
	}
}

func TestDamagedTokensAreRestoredWithAWarning(t *testing.T) {
	t.Parallel()
	n := e2e.NewNode(t, "")
	n.Run("token", "create", "gateway", "--admin")
	dir := backUp(t, n)
	must(t, overwriteAt(0)(inData(n, "_tokens.db")))
	n.Fail("integrity", "backup", "another")
	wantIn(t, n.Run("restore", "--replace", dir, "_tokens"), "revoke any that should not be: gateway")
}
