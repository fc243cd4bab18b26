package api

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/conflict"
	"github.com/syncline/syncline/internal/store/storetest"
	"github.com/syncline/syncline/test/e2e"
)

func TestConflictsAndResolve(t *testing.T) {
	const loser = `{"v":"<loser>","n":9223372036854775807}`
	n := e2e.NewNode(t, "")
	s := storetest.OpenDir(t, filepath.Join(n.Dir, "syncline-data"), store.Options{})
	rival := record.Set{
		{Vector: record.Vector{{Writer: 2, Count: 1}}, UpdatedAt: time.Unix(1, 0), Data: record.Data(loser)},
	}
	for _, id := range []string{"a", "b", "c", "d"} {
		n.Run("put", "c", id, `{"v":"mine"}`)
		if err := s.Update(t.Context(), "c", func(tx *store.Tx) error {
			_, err := tx.Merge(0, store.Incoming{ID: id, Versions: rival})
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
	n.Run("put", "c", "d", `{"v":"later"}`)

	listed := strings.Split(n.Run("conflicts", "c"), "\n")
	if len(listed) != 3 || strings.Count(n.Run("conflicts", "c", "--all"), loser) != 4 {
		t.Fatalf("conflicts printed %q", listed)
	}
	var a conflict.Conflict
	if err := json.Unmarshal([]byte(listed[0]), &a); err != nil {
		t.Fatal(err)
	}
	n.Fail("have changed", "resolve", "c", "a", "--seen", "older")
	n.Fail("needs a fingerprint", "resolve", "c", "a", "--keep", "")
	n.Fail("no such record", "resolve", "c", "typo")
	want(t, n.Run("resolve", "c", "a", "--keep", a.Versions[1].Fingerprint[:6], "--seen", a.State), listed[0])
	n.Run("resolve", "c", "b", `{"v":"both"}`)
	n.Run("resolve", "c", "c", "--delete")
	n.Run("resolve", "c", "d")

	want(t, n.Run("conflicts", "c", "--all"), "")
	want(t, n.Run("get", "c", "a")+n.Run("get", "c", "b")+n.Run("get", "c", "d"), loser+`{"v":"both"}{"v":"later"}`)
	n.Fail("deleted", "get", "c", "c")
}
