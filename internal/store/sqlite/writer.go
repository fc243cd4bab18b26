package sqlite

import (
	"cmp"
	"fmt"
	"strings"
	"unsafe"

	"github.com/ncruces/go-sqlite3"

	"github.com/syncline/syncline/internal/store"
)

type writer struct {
	reader
	witnessPath string
	advanced    bool
	saved       int // rows, in this transaction
}

// One statement for a run of rows keeps SQLite's place in the table between them.
const (
	rowsPerRun   = 50
	valuesPerRow = 5
	// Bound values stay in the connection's memory, so large rows go one by one.
	maxBytesPerRun = 256 << 10

	insertOne = `INSERT INTO records (id, updated_at, conflict, meta, data, seq) VALUES (?,?,?,?,?,?)`
)

// insertRun numbers its rows on from the table's last. Any failure undoes the whole
// transaction, so it needs no undo journal of its own, a copy of each page that it
// touches. SQLite keeps one unless the statement says OR FAIL and names no seq.
var insertRun = `INSERT OR FAIL INTO records (id, updated_at, conflict, meta, data) VALUES (?,?,?,?,?)` +
	strings.Repeat(`,(?,?,?,?,?)`, rowsPerRun-1)

func (w *writer) Save(rows []store.Row) error {
	replaced := store.Replaced(rows)
	w.gaps, w.saved = w.gaps+len(replaced), w.saved+len(rows)
	err := cmp.Or(w.fitCache(rows), w.Remove(replaced))
	for done := 0; err == nil && done < len(rows); {
		if end := done + rowsPerRun; done > 0 && end <= len(rows) &&
			rows[end-1].Seq == rows[done-1].Seq+rowsPerRun && bytesOf(rows[done:end]) <= maxBytesPerRun {
			done, err = end, w.saveRun(rows[done:end])
		} else {
			done, err = done+1, w.saveOne(&rows[done])
		}
	}
	return err
}

func (w *writer) saveOne(row *store.Row) error {
	return w.conn.with(insertOne, func(stmt *sqlite3.Stmt) error {
		bindRow(stmt, 0, row)
		_ = stmt.BindInt64(valuesPerRow+1, row.Seq)
		return stmt.Exec()
	})
}

func (w *writer) saveRun(rows []store.Row) error {
	return w.conn.with(insertRun, func(stmt *sqlite3.Stmt) error {
		for i := range rows {
			bindRow(stmt, i*valuesPerRow, &rows[i])
		}
		err := stmt.Exec()
		if err == nil && w.conn.db.LastInsertRowID() != rows[len(rows)-1].Seq {
			return fmt.Errorf("the log is %w: it has a row past its end", store.ErrDamaged)
		}
		return err
	})
}

func bytesOf(rows []store.Row) (bytes int) {
	for i := range rows {
		bytes += len(rows[i].Data) + len(rows[i].Meta)
	}
	return bytes
}

func bindRow(stmt *sqlite3.Stmt, before int, row *store.Row) {
	_ = stmt.BindText(before+1, row.ID)
	_ = stmt.BindInt64(before+2, row.UpdatedAt)
	_ = stmt.BindBool(before+3, row.Conflict)
	_ = stmt.BindBlob(before+4, row.Meta)
	if row.Data == nil {
		_ = stmt.BindNull(before + 5)
	} else {
		// The driver copies the text at once; BindRawText would copy it twice.
		_ = stmt.BindText(before+5, unsafe.String(unsafe.SliceData(row.Data), len(row.Data)))
	}
}

func (w *writer) Remove(seqs []int64) error {
	return w.conn.with(`DELETE FROM records WHERE seq = ?`, func(stmt *sqlite3.Stmt) error {
		for _, seq := range seqs {
			_ = stmt.BindInt64(1, seq)
			if err := stmt.Exec(); err != nil {
				return err
			}
		}
		return nil
	})
}

func (w *writer) SetCursors(cursors []store.Cursor) error {
	for _, cursor := range cursors {
		sql := `INSERT INTO cursors VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 WHERE value != ?2`
		if cursor.Value == nil {
			sql = `DELETE FROM cursors WHERE name = ?1 AND ?2 IS NULL`
		}
		err := w.conn.with(sql, func(stmt *sqlite3.Stmt) error {
			_ = stmt.BindText(1, cursor.Name)
			_ = stmt.BindBlob(2, cursor.Value)
			return stmt.Exec()
		})
		if err != nil {
			return err
		}
	}
	return nil
}
