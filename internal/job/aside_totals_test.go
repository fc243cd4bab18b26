package job_test

import (
	"testing"

	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store/storetest"
)

func TestTotalsOfAnUncountedListAreStored(t *testing.T) {
	list := job.AsideList{Store: storetest.Open(t), Collection: "c", Prefix: "aside/", Counter: "totals"}
	if err := list.Store.SetCursor(t.Context(), "c", "aside/a", []byte("why")); err != nil {
		t.Fatal(err)
	}
	if err := list.StoreTotals(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got, err := list.Store.Cursor(t.Context(), "c", "totals"); string(got) != "1 3" {
		t.Errorf("stored %q, %v", got, err)
	}
}
