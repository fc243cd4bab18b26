// Package transfer moves a collection's records to and from files, as NDJSON or
// CSV, in flat memory. What Export writes, Import reads back byte for byte.
package transfer

import (
	"bufio"
	"context"
	"io"
	"iter"
	"time"

	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/store"
)

// Format is a kind of file.
type Format string

// The formats. On import, NDJSON stands for any JSON.
const (
	NDJSON Format = "ndjson"
	CSV    Format = "csv"
)

// progressEvery is the number of records between two reports of progress.
const progressEvery = 4096

// ExportOptions say what to export and how. The zero value writes every live
// record as NDJSON.
type ExportOptions struct {
	Selection
	Format Format
	// Progress, if set, is told now and then how many records are written.
	Progress func(records int64)
}

// Export writes the selected records of one snapshot in order of id, and
// returns their number.
func Export(
	ctx context.Context, from *store.Store, collection string, to io.Writer, options ExportOptions,
) (written int64, err error) {
	out := bufio.NewWriterSize(to, 256<<10)
	err = from.View(ctx, collection, func(snap *store.Snapshot) error {
		entries := options.entries(ctx, snap)
		appendRecord := appendLine
		if options.Format == CSV {
			sheet, err := planSheet(entries, options.Deleted)
			if err != nil {
				return err
			}
			if _, err := out.Write(sheet.appendHeader(nil)); err != nil {
				return err
			}
			appendRecord = sheet.appendRow
		}
		var line []byte
		for entry, err := range entries {
			if err != nil {
				return err
			}
			line = appendRecord(line[:0], entry)
			if _, err := out.Write(line); err != nil {
				return err
			}
			written++
			if written%progressEvery == 0 && options.Progress != nil {
				options.Progress(written)
			}
		}
		return out.Flush()
	})
	return written, err
}

type entrySeq = iter.Seq2[store.Entry, error]

func appendLine(dst []byte, e store.Entry) []byte {
	shown := e.Versions.Shown()
	dst = jq.AppendQuote(append(dst, `{"id":`...), e.ID)
	dst = shown.UpdatedAt.UTC().AppendFormat(append(dst, `,"updatedAt":"`...), time.RFC3339Nano)
	if shown.Deleted() {
		return append(dst, `","deleted":true}`+"\n"...)
	}
	return append(append(append(dst, `","data":`...), shown.Data...), "}\n"...)
}
