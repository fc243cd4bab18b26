package transfer

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/format/numtext"
	"github.com/syncline/syncline/internal/store"
)

// maxColumns is about what a spreadsheet opens.
const maxColumns = 16_000

// sheet writes records as CSV, with a column for each value in their data.
//
// Cells cannot tell the text "1.5" from the number, or hold the order of keys.
// So a record that they do not spell exactly also has its JSON in a last column.
type sheet struct {
	data       *field
	titles     []string
	tombstones bool
	cells      []string
	rebuilt    []byte
}

// planSheet reads the entries once, to find the columns.
func planSheet(entries entrySeq, tombstones bool) (*sheet, error) {
	s, columns := &sheet{data: newField(""), tombstones: tombstones}, 0
	for entry, err := range entries {
		if err != nil {
			return nil, err
		}
		columns += s.data.learn(entry.Data())
		if columns > maxColumns {
			return nil, fmt.Errorf(
				"the records have more than %d different fields, too many for CSV: export them as NDJSON", maxColumns,
			)
		}
	}
	s.titles = s.data.number(nil, "")
	s.cells = make([]string, len(s.titles))
	return s, nil
}

func (s *sheet) appendHeader(dst []byte) []byte {
	own := []string{idColumn, updatedAtColumn}
	if s.tombstones {
		own = append(own, deletedColumn)
	}
	for _, title := range slices.Concat(own, s.titles, []string{dataColumn}) {
		dst = appendCSV(dst, title)
	}
	return endRow(dst)
}

func (s *sheet) appendRow(dst []byte, e store.Entry) []byte {
	shown := e.Versions.Shown()
	dst = append(shown.UpdatedAt.UTC().AppendFormat(appendCSV(dst, idCell(e.ID)), time.RFC3339Nano), ',')
	if shown.Deleted() {
		dst = appendCSV(dst, "true")
	} else if s.tombstones {
		dst = appendCSV(dst, "")
	}
	clear(s.cells)
	s.data.spread(shown.Data, s.cells)
	for _, cell := range s.cells {
		dst = appendCSV(dst, cell)
	}
	// A failure leaves nothing, which differs too.
	s.rebuilt, _ = s.data.gather(s.rebuilt[:0], s.cells, nil, numtext.Point)
	if bytes.Equal(s.rebuilt, shown.Data) {
		return endRow(appendCSV(dst, ""))
	}
	return endRow(appendCSV(dst, string(shown.Data)))
}
