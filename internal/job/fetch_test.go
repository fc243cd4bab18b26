package job_test

import (
	"testing"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/storetest"
)

func TestFetchAndHeadNeedNoSnapshot(t *testing.T) {
	s := storetest.Open(t)
	err := s.Update(t.Context(), "c", func(tx *store.Tx) error {
		if _, err := tx.Write(store.Change{ID: "a", Data: []byte("{}")}); err != nil {
			return err
		}
		return job.Save(tx, "count", 7)
	})
	if err != nil {
		t.Fatal(err)
	}
	for cursor, want := range map[string]int{"count": 7, "unset": 0} {
		if got, err := job.Fetch[int](t.Context(), s, "c", cursor); got != want || err != nil {
			t.Errorf("%s: got %d, %v", cursor, got, err)
		}
	}
	if head, err := job.Head(t.Context(), s, "c"); head.Seq != 1 || err != nil {
		t.Errorf("head: got %v, %v", head, err)
	}
}
