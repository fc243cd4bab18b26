package sqlite

import (
	"iter"

	"github.com/ncruces/go-sqlite3"

	"github.com/syncline/syncline/internal/store"
)

const selectRows = `SELECT seq, id, meta, data FROM records `

type reader struct {
	conn *conn
	// gaps counts the places in the id index where this transaction found ids
	// missing or has replaced a row.
	gaps int
}

func (r *reader) ByID(ids store.Range, onlyConflicts bool) iter.Seq2[store.Row, error] {
	sql := selectRows + `WHERE id >= ?1 AND id < ?2 ORDER BY id`
	if onlyConflicts {
		sql = selectRows + `INDEXED BY conflicts WHERE conflict AND id >= ?1 AND id < ?2 ORDER BY id`
	}
	return query(r.conn, sql, scanRow, func(stmt *sqlite3.Stmt) { bindRange(stmt, ids) })
}

func (r *reader) BySeq(after int64, ids store.Range, few bool) iter.Seq2[store.Row, error] {
	sql := selectRows + `NOT INDEXED WHERE seq > ?3 AND id >= ?1 AND id < ?2 ORDER BY seq`
	if few {
		sql = selectRows + `WHERE seq IN (SELECT seq FROM records WHERE id >= ?1 AND id < ?2 AND +seq > ?3) ORDER BY seq`
	}
	return query(r.conn, sql, scanRow, func(stmt *sqlite3.Stmt) {
		bindRange(stmt, ids)
		_ = stmt.BindInt64(3, after)
	})
}

func (r *reader) Count(ids store.Range, limit int64) (count int64, err error) {
	err = r.conn.with(
		`SELECT count(*) FROM (SELECT 1 FROM records WHERE id >= ?1 AND id < ?2 LIMIT ?3)`,
		func(stmt *sqlite3.Stmt) error {
			bindRange(stmt, ids)
			_ = stmt.BindInt64(3, limit)
			if stmt.Step() {
				count = stmt.ColumnInt64(0)
			}
			return stmt.Err()
		},
	)
	return count, err
}

func (r *reader) Cursor(name string) (value []byte, err error) {
	err = r.conn.with(`SELECT value FROM cursors WHERE name = ?`, func(stmt *sqlite3.Stmt) error {
		_ = stmt.BindText(1, name)
		if stmt.Step() {
			value = stmt.ColumnBlob(0, nil)
		}
		return stmt.Err()
	})
	return value, err
}

func (r *reader) Cursors(names store.Range) iter.Seq2[store.Cursor, error] {
	const sql = `SELECT name, value FROM cursors WHERE name >= ?1 AND name < ?2 ORDER BY name`
	scan := func(stmt *sqlite3.Stmt) store.Cursor {
		return store.Cursor{Name: stmt.ColumnText(0), Value: stmt.ColumnBlob(1, nil)}
	}
	return query(r.conn, sql, scan, func(stmt *sqlite3.Stmt) { bindRange(stmt, names) })
}

func bindRange(stmt *sqlite3.Stmt, r store.Range) {
	from, to := r.Bounds()
	_ = stmt.BindText(1, from)
	_ = stmt.BindText(2, to)
}

func scanRow(stmt *sqlite3.Stmt) store.Row {
	return store.Row{
		Seq:  stmt.ColumnInt64(0),
		ID:   stmt.ColumnText(1),
		Meta: stmt.ColumnBlob(2, nil),
		Data: stmt.ColumnBlob(3, nil),
	}
}

func query[T any](c *conn, sql string, scan func(*sqlite3.Stmt) T, bind func(*sqlite3.Stmt)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		err := c.with(sql, func(stmt *sqlite3.Stmt) error {
			bind(stmt)
			for stmt.Step() && yield(scan(stmt), nil) {
			}
			return stmt.Err()
		})
		if err != nil {
			var none T
			yield(none, err)
		}
	}
}
