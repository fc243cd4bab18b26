//go:build unix

package operations

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/syncline/syncline/test/e2e"
)

func TestNothingWritesDuringARestore(t *testing.T) {
	onEachStore(t, func(t *testing.T, newNode func() *e2e.Node) {
		old, n := e2e.NewNode(t, ""), newNode()
		old.Run("put", "notes", "a", `{"v":1}`)
		dir := backUp(t, old)

		// A pipe in place of a file holds the restore up for as long as the test likes.
		file := filepath.Join(dir, "notes.db")
		content, err := os.ReadFile(file)
		must(t, err)
		must(t, os.Remove(file))
		must(t, syscall.Mkfifo(file, 0o600))
		restore := n.Start("restore", dir)
		var pipe *os.File
		e2e.Eventually(t, "the restore reads the backup", func() bool {
			pipe, err = os.OpenFile(file, os.O_WRONLY|syscall.O_NONBLOCK, 0)
			return err == nil
		})

		n.Fail("a restore", "serve", "--listen", "127.0.0.1:0")
		n.Fail("a restore", "put", "notes", "b", "{}")
		n.Fail("at work", "restore", dir)
		wantIn(t, n.Run("status"), "not serving")

		_, err = pipe.Write(content)
		must(t, err)
		must(t, pipe.Close())
		<-restore.Done
		wantIn(t, restore.Output(), "Restored 1 record")
		n.Run("put", "notes", "b", "{}")
	})
}

func TestARestoreRefusesWhileACommandWrites(t *testing.T) {
	onEachStore(t, func(t *testing.T, newNode func() *e2e.Node) {
		hub, edge := e2e.NewNode(t, ""), newNode()
		hub.Run("put", "notes", "a", "{}")
		edge.Env = []string{"SYNCLINE_TOKEN=" + hub.Run("token", "create", "edge", "--admin")}
		_, url := hub.Serve()
		following := edge.Start("sync", url, "--follow")
		e2e.Eventually(t, "the edge follows", func() bool { return edge.Try("", "get", "notes", "a").Code == 0 })
		dir := backUp(t, edge)
		edge.Fail("stop it first", "restore", "--replace", dir)
		must(t, following.Stop())
		edge.Run("restore", "--replace", dir)
	})
}

func TestADataDirectoryHasOneServe(t *testing.T) {
	t.Parallel()
	n := e2e.NewNode(t, "")
	first, _ := n.Serve()
	n.Fail("serve is running on syncline-data already", "serve", "--listen", "127.0.0.1:0")
	wantIn(t, n.Run("status"), "(serving)")
	first.Kill()

	// Those who ask at once must not take each other for serve.
	var asking sync.WaitGroup
	answers := make([]e2e.Result, 8)
	for i := range answers {
		asking.Go(func() { answers[i] = n.Try("", "status") })
	}
	asking.Wait()
	if all := fmt.Sprint(answers); strings.Count(all, "(not serving)") != len(answers) {
		t.Error(all)
	}
	n.Serve()
}
