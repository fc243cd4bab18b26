package sqlite

import (
	"cmp"

	"github.com/ncruces/go-sqlite3"

	"github.com/syncline/syncline/internal/store"
)

type writer struct {
	reader
	witnessPath string
	advanced    bool
}

// Save inserts row by row: for a statement of many rows SQLite would keep an
// undo journal, which costs more than the statements saved.
func (w *writer) Save(rows []store.Row) error {
	if err := cmp.Or(w.fitCache(), w.Remove(store.Replaced(rows))); err != nil {
		return err
	}
	const sql = `INSERT INTO records (seq, id, updated_at, conflict, meta, data) VALUES (?, ?, ?, ?, ?, ?)`
	return w.conn.with(sql, func(stmt *sqlite3.Stmt) error {
		for i := range rows {
			row := &rows[i]
			_ = stmt.BindInt64(1, row.Seq)
			_ = stmt.BindText(2, row.ID)
			_ = stmt.BindInt64(3, row.UpdatedAt)
			_ = stmt.BindBool(4, row.Conflict)
			_ = stmt.BindBlob(5, row.Meta)
			_ = stmt.BindRawText(6, row.Data)
			if err := stmt.Exec(); err != nil {
				return err
			}
		}
		return nil
	})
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
