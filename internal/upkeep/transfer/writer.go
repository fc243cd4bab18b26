package transfer

import (
	"context"
	"fmt"
	"time"

	"github.com/syncline/syncline/internal/store"
)

// A writer stores a file's rows in one transaction.
type writer struct {
	tx     *store.Tx
	start  int64 // the log's end before the import
	counts *Counts
}

func (w writer) write(batch []row) error {
	changes := make([]store.Change, len(batch))
	for i, r := range batch {
		changes[i] = r.Change
	}
	if w.start > 0 || batch[0].foreign {
		if err := w.compare(batch, changes); err != nil {
			return err
		}
	}
	outcomes, err := w.tx.Write(changes...)
	for i, outcome := range outcomes {
		switch {
		case outcome == store.Unchanged:
			w.counts.Unchanged++
		case changes[i].Data == nil:
			w.counts.Deleted++
		case outcome == store.Created:
			w.counts.Created++
		default:
			w.counts.Updated++
		}
	}
	return err
}

// compare looks at what the batch will replace. One row of a table must not
// overwrite another, and a row edited since its export is dated now.
func (w writer) compare(batch []row, changes []store.Change) error {
	stored, err := w.stored(batch)
	if err != nil {
		return err
	}
	inBatch := map[string]int{}
	for i, r := range batch {
		if !r.foreign {
			if stored[i].Exists() && stored[i].UpdatedAt().Equal(r.UpdatedAt) {
				changes[i].UpdatedAt = time.Time{}
			}
			continue
		}
		j, repeated := inBatch[r.ID]
		if repeated && !batch[j].Data.Equal(r.Data) || stored[i].Seq > w.start && !stored[i].Data().Equal(r.Data) {
			return clash(r, "an earlier")
		}
		inBatch[r.ID] = i
	}
	return nil
}

// confirm reads the rows again and checks that each is stored. A row that changed
// nothing leaves no trace by which compare could see that a later one replaces it.
func (w writer) confirm(ctx context.Context, file batcher) error {
	for {
		batch, err := file.next(ctx)
		if len(batch) == 0 {
			return err
		}
		stored, err := w.stored(batch)
		if err != nil {
			return err
		}
		for i, r := range batch {
			if !stored[i].Data().Equal(r.Data) {
				return clash(r, "a later")
			}
		}
	}
}

func (w writer) stored(batch []row) ([]store.Entry, error) {
	ids := make([]string, len(batch))
	for i, r := range batch {
		ids[i] = r.ID
	}
	return w.tx.Get(ids...)
}

func clash(r row, other string) error {
	return &rowError{r.place, fmt.Errorf("%s row has the same id, %q, and other values: "+
		"choose a column that tells them apart with --id or, for readings, --key", other, r.ID)}
}
