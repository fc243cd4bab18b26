package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding"

	"github.com/syncline/syncline/internal/format/numtext"
	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/store"
)

// A batch goes to the store when it reaches either size.
const batchRecords, batchBytes = 2000, 2 << 20

// ImportOptions say how to read a file. The zero value reads an export, or any
// table or JSON whose rows have an id, or a device and a time.
type ImportOptions struct {
	// Format is by default what the file's first character suggests.
	Format Format
	// Encoding is by default UTF-8. A byte order mark overrides it.
	Encoding encoding.Encoding
	Naming
	// Times reads every time in the file.
	Times timetext.Parser
	// Decimal is by default what the numbers near the top of a table show.
	Decimal numtext.Decimal
	// UnitRows is how many rows under a table's header hold units or the like.
	UnitRows int
	// Prefix goes before every id.
	Prefix string
	// Progress, if set, is told now and then how many rows are read.
	Progress func(rows int64)
}

// Counts say what an import did with a file's rows.
type Counts struct {
	Created   int64 `json:"created"`
	Updated   int64 `json:"updated"`
	Deleted   int64 `json:"deleted"`
	Unchanged int64 `json:"unchanged"`
}

// Rows returns the number of rows in all.
func (c Counts) Rows() int64 { return c.Created + c.Updated + c.Deleted + c.Unchanged }

// row is a change that a file asks for.
type row struct {
	store.Change
	// place is where the row starts, in the terms of its rowReader.
	place int64
	// foreign marks a row that is not in the form of an export.
	foreign bool
}

// rowReader reads one format. Its errors are a *rowError, or name their line.
type rowReader interface {
	next(ctx context.Context) (row, error)
	line(place int64) int
}

// rowError is a mistake in a row, before its line is worked out.
type rowError struct {
	place int64
	err   error
}

func (e *rowError) Error() string { return e.err.Error() }

// Import stores all of a file's rows in one transaction, or none of them. It
// holds the collection's write lock meanwhile, so the file must not be slow to read.
func Import(
	ctx context.Context, to *store.Store, collection string, file io.ReaderAt, options ImportOptions,
) (Counts, error) {
	rules := to.Rules(collection)
	open := func() (batcher, error) {
		rows, err := openRows(file, options, rules.MaxData)
		return batcher{rows, options.Prefix, rules}, err
	}
	rows, err := open()
	if err != nil {
		return Counts{}, err
	}
	var counts Counts
	batches := make(chan []row, 1)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return rows.send(ctx, batches) })
	group.Go(func() error {
		// A mistake near the top is found before the lock is taken or a collection made.
		batch, err := receive(ctx, batches)
		if len(batch) == 0 {
			return err
		}
		return to.UpdateLarge(ctx, collection, func(tx *store.Tx) error {
			w, foreign := writer{tx: tx, start: tx.Head().Seq, counts: &counts}, batch[0].foreign
			for ; len(batch) > 0; batch, err = receive(ctx, batches) {
				if err := w.write(batch); err != nil {
					return err
				}
				if options.Progress != nil {
					options.Progress(counts.Rows())
				}
			}
			if err != nil || !foreign || counts.Unchanged == 0 || counts.Updated == 0 {
				return err
			}
			again, err := open()
			if err != nil {
				return err
			}
			return w.confirm(ctx, again)
		})
	})
	err = group.Wait()
	if bad, ok := errors.AsType[*rowError](err); ok {
		err = fmt.Errorf("line %d: %w", rows.reader.line(bad.place), bad.err)
	}
	if err != nil {
		return Counts{}, err
	}
	return counts, nil
}

// A batcher reads rows that are fit to store, a batch at a time.
type batcher struct {
	reader rowReader
	prefix string
	rules  store.Rules
}

// next returns no rows at the end of the file, or with an error.
func (b batcher) next(ctx context.Context) ([]row, error) {
	batch := make([]row, 0, batchRecords)
	for size := 0; len(batch) < batchRecords && size < batchBytes; {
		r, err := b.reader.next(ctx)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if r.ID != "" {
			r.ID = b.prefix + r.ID
		}
		if err := b.rules.Check(r.ID, r.Data); err != nil {
			return nil, &rowError{r.place, err}
		}
		batch, size = append(batch, r), size+len(r.Data)
	}
	return batch, nil
}

// send ends with an empty batch only after the last row, so that a failure
// never looks like the end of the file.
func (b batcher) send(ctx context.Context, batches chan<- []row) error {
	for {
		batch, err := b.next(ctx)
		if err != nil {
			return err
		}
		select {
		case batches <- batch:
		case <-ctx.Done():
			return ctx.Err()
		}
		if len(batch) == 0 {
			return nil
		}
	}
}

func receive(ctx context.Context, batches <-chan []row) ([]row, error) {
	select {
	case batch := <-batches:
		return batch, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// updatedAt reads the time of an exported row, which may have none.
func (o ImportOptions) updatedAt(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	t, err := o.Times.Parse(text)
	if err != nil {
		return t, fmt.Errorf("updatedAt: %w", withFlag(err))
	}
	return t, nil
}
