package transfer_test

import (
	"testing"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/upkeep/transfer"
)

func FuzzImportStoresOnlyValidRecords(f *testing.F) {
	for _, file := range []string{
		"Prices\n\nID;Price;a.b;on\n007;1.234,50;−１２;TRUE\n", "id,data\na,\"{\"\"v\"\": 1}\"\n", "device,time,v\nd,2024-01-02T03:04:05Z,1e3\n",
		"[{\"id\": 1, \"v\": 1.0}]", `{"id":"a","updatedAt":"2024-01-02T03:04:05Z","data":{}}` + "\n" + `{"id":"b","deleted":true}`,
	} {
		f.Add(file)
	}
	n := newNode(f)
	f.Fuzz(func(t *testing.T, file string) {
		if _, err := n.load("c", file, transfer.ImportOptions{}); err != nil {
			return
		}
		var ids []string
		err := n.View(t.Context(), "c", func(snap *store.Snapshot) error {
			for entry, err := range snap.Scan(store.Range{}) {
				if err != nil {
					return err
				}
				if data, err := record.ParseData(entry.Data()); entry.Live() && !data.Equal(entry.Data()) {
					t.Errorf("stored %s: %v", entry.Data(), err)
				}
				ids = append(ids, entry.ID)
			}
			return nil
		})
		if err == nil {
			err = n.Update(t.Context(), "c", func(tx *store.Tx) error { return tx.Forget(ids...) })
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}
