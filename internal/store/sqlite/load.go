package sqlite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/syncline/syncline/internal/store"
)

// Load relies on records that are read together often having been stored
// together. A step to a neighbour costs a fraction of a search.
func (r *reader) Load(ids []string) ([]store.Row, error) {
	rows := make([]store.Row, len(ids))
	if err := r.locate(ids, rows); err != nil {
		return nil, err
	}
	return rows, r.conn.with(selectRows+`WHERE seq >= ? ORDER BY seq`, func(stmt *sqlite3.Stmt) error {
		at := int64(-1)
		for i := range rows {
			seq := rows[i].Seq
			if seq == 0 {
				continue
			}
			if seq != at+1 {
				_ = stmt.Reset() // no step has failed
				_ = stmt.BindInt64(1, seq)
			}
			if !stmt.Step() || stmt.ColumnInt64(0) != seq {
				return cmp.Or(
					stmt.Err(), fmt.Errorf("record %.80q is %w: only its id is left", ids[i], store.ErrDamaged),
				)
			}
			rows[i], at = scanRow(stmt), seq
		}
		return nil
	})
}

// locate sets the Seq of each row that exists. It goes through the ids in order
// and looks in the index for the first id at or after each. A miss so reveals a
// whole gap, and a device's run of new readings costs one search.
func (r *reader) locate(ids []string, rows []store.Row) error {
	order := make([]int, len(ids))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return strings.Compare(ids[a], ids[b]) })
	return r.conn.with(`SELECT seq, id FROM records WHERE id >= ? ORDER BY id`, func(stmt *sqlite3.Stmt) error {
		var at []byte // the id that stmt is on
		step := func() bool {
			if !stmt.Step() {
				return false
			}
			at = stmt.ColumnRawText(1)
			return true
		}
		found := false
		for _, i := range order {
			moves := at == nil || string(at) < ids[i]
			if moves && found && !step() {
				break
			}
			if at == nil || string(at) < ids[i] {
				_ = stmt.Reset() // no step has failed
				_ = stmt.BindText(1, ids[i])
				if !step() {
					break
				}
			}
			found = string(at) == ids[i]
			if found {
				rows[i].Seq = stmt.ColumnInt64(0)
			} else if moves {
				r.gaps++
			}
		}
		return stmt.Err()
	})
}
