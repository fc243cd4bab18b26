package postgres

import (
	"fmt"
	"iter"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/syncline/syncline/internal/store"
)

// Scans fetch pages, so that they can nest on one connection. Pages start
// small for the reader who wants only a few rows.
const (
	firstPageRows = 32
	maxPageRows   = 4096
	maxPageBytes  = 4 << 20
)

type reader struct {
	conn              *conn
	collection, table string
}

func newReader(c *conn, collection string) *reader {
	return &reader{conn: c, collection: collection, table: tableOf(collection)}
}

func (r *reader) Load(ids []string) ([]store.Row, error) {
	found, err := collect(
		r.conn, scanRow, `SELECT seq, id, meta, data FROM `+r.table+` WHERE id = ANY($1)`, asBytes(ids),
	)
	byID := make(map[string]store.Row, len(found))
	for _, row := range found {
		byID[row.ID] = row
	}
	rows := make([]store.Row, len(ids))
	for i, id := range ids {
		rows[i] = byID[id]
	}
	return rows, err
}

func (r *reader) ByID(ids store.Range, onlyConflicts bool) iter.Seq2[store.Row, error] {
	filter := "true"
	if onlyConflicts {
		filter = "conflict"
	}
	sql := r.pageQuery(filter, "id")
	return pages(rowBytes, func(last store.Row, limit int) ([]store.Row, error) {
		from, to := ids.After(last.ID).Bounds()
		return collect(r.conn, scanRow, sql, []byte(from), []byte(to), limit)
	})
}

func (r *reader) Count(ids store.Range, limit int64) (int64, error) {
	from, to := ids.Bounds()
	sql := `SELECT count(*) FROM (SELECT FROM ` + r.table + ` WHERE id >= $1 AND id < $2 LIMIT $3) found`
	counts, err := collect(r.conn, pgx.RowTo[int64], sql, []byte(from), []byte(to), limit)
	if err != nil {
		return 0, err
	}
	return counts[0], nil
}

func (r *reader) BySeq(after int64, ids store.Range, few bool) iter.Seq2[store.Row, error] {
	sql := r.pageQuery("seq > $4", "seq")
	if few {
		sql = r.pageQuery("seq + 0 > $4", "seq + 0") // which rules the log's index out
	}
	from, to := ids.Bounds()
	return pages(rowBytes, func(last store.Row, limit int) ([]store.Row, error) {
		return collect(r.conn, scanRow, sql, []byte(from), []byte(to), limit, max(after, last.Seq))
	})
}

// pageQuery selects up to $3 rows with ids from $1 to $2, and stops after the
// one that reaches maxPageBytes.
func (r *reader) pageQuery(filter, order string) string {
	return fmt.Sprintf(`
		SELECT seq, id, meta, data FROM (
			SELECT seq, id, meta, data, sum(size) OVER (ORDER BY %[3]s ROWS UNBOUNDED PRECEDING) - size AS before
			FROM %[1]s, LATERAL (SELECT length(meta) + coalesce(length(data), 0) AS size) sized
			WHERE id >= $1 AND id < $2 AND %[2]s ORDER BY %[3]s LIMIT $3
		) page WHERE before < %[4]d ORDER BY %[3]s`, r.table, filter, order, maxPageBytes)
}

func rowBytes(row store.Row) int { return len(row.Meta) + len(row.Data) }

func (r *reader) Cursor(name string) ([]byte, error) {
	const sql = `SELECT value FROM syncline_cursors WHERE collection = $1 AND name = $2`
	values, err := collect(r.conn, pgx.RowTo[[]byte], sql, r.collection, []byte(name))
	if len(values) == 0 {
		return nil, err
	}
	return values[0], nil
}

func (r *reader) Cursors(names store.Range) iter.Seq2[store.Cursor, error] {
	const sql = `SELECT name, value FROM syncline_cursors WHERE collection = $1 AND name >= $2 AND name < $3 ORDER BY name LIMIT $4`
	scan := func(row pgx.CollectableRow) (store.Cursor, error) {
		var name, value []byte
		err := row.Scan(&name, &value)
		return store.Cursor{Name: string(name), Value: value}, err
	}
	uncounted := func(store.Cursor) int { return 0 }
	return pages(uncounted, func(last store.Cursor, limit int) ([]store.Cursor, error) {
		from, to := names.After(last.Name).Bounds()
		return collect(r.conn, scan, sql, r.collection, []byte(from), []byte(to), limit)
	})
}

// pages yields what fetch returns, until a page is short of both its limits.
func pages[T any](size func(T) int, fetch func(last T, limit int) ([]T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var last, none T
		for limit := firstPageRows; ; {
			page, err := fetch(last, limit)
			if err != nil {
				yield(none, err)
				return
			}
			bytes := 0
			for _, last = range page {
				bytes += size(last)
				if !yield(last, nil) {
					return
				}
			}
			if len(page) < limit && bytes < maxPageBytes {
				return
			}
			limit = min(8*len(page), maxPageRows)
		}
	}
}

func scanRow(from pgx.CollectableRow) (row store.Row, err error) {
	var id []byte
	err = from.Scan(&row.Seq, &id, &row.Meta, &row.Data)
	row.ID = string(id)
	return row, err
}

func asBytes(texts []string) pgtype.FlatArray[[]byte] {
	values := make([][]byte, len(texts))
	for i, text := range texts {
		values[i] = []byte(text)
	}
	return values
}
