package sqlite

import (
	"cmp"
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

// One statement for many rows keeps SQLite's place in the table between them.
const (
	rowsPerInsert = 50
	columnsPerRow = 6
	// Bound values stay in the connection's memory, so large rows go one by one.
	maxBytesPerInsert = 256 << 10

	// Any failure undoes the whole transaction, so OR FAIL spares the statement its own undo journal.
	insertOne = `INSERT OR FAIL INTO records (seq, id, updated_at, conflict, meta, data) VALUES (?,?,?,?,?,?)`
)

var insertMany = insertOne + strings.Repeat(`,(?,?,?,?,?,?)`, rowsPerInsert-1)

func (w *writer) Save(rows []store.Row) error {
	replaced := store.Replaced(rows)
	w.gaps, w.saved = w.gaps+len(replaced), w.saved+len(rows)
	err := cmp.Or(w.fitCache(rows), w.Remove(replaced))
	for err == nil && len(rows) > 0 {
		sql, batch := insertOne, rows[:1]
		if len(rows) >= rowsPerInsert && bytesOf(rows[:rowsPerInsert]) <= maxBytesPerInsert {
			sql, batch = insertMany, rows[:rowsPerInsert]
		}
		err = w.conn.with(sql, func(stmt *sqlite3.Stmt) error {
			for i := range batch {
				bindRow(stmt, i*columnsPerRow, &batch[i])
			}
			return stmt.Exec()
		})
		rows = rows[len(batch):]
	}
	return err
}

func bytesOf(rows []store.Row) (bytes int) {
	for i := range rows {
		bytes += len(rows[i].Data) + len(rows[i].Meta)
	}
	return bytes
}

func bindRow(stmt *sqlite3.Stmt, before int, row *store.Row) {
	_ = stmt.BindInt64(before+1, row.Seq)
	_ = stmt.BindText(before+2, row.ID)
	_ = stmt.BindInt64(before+3, row.UpdatedAt)
	_ = stmt.BindBool(before+4, row.Conflict)
	_ = stmt.BindBlob(before+5, row.Meta)
	if row.Data == nil {
		_ = stmt.BindNull(before + 6)
	} else {
		// The driver copies the text at once; BindRawText would copy it twice.
		_ = stmt.BindText(before+6, unsafe.String(unsafe.SliceData(row.Data), len(row.Data)))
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
