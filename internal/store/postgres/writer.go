package postgres

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/syncline/syncline/internal/store"
)

// rowsPerCopy keeps each statement far shorter than stallLimit.
const rowsPerCopy = 10_000

type writer struct {
	*reader
	backend  *Backend
	witness  string
	advanced bool
}

// open creates the collection if need be, and reads the witness. Whatever can
// set the data back changes it: a failover or a restore of files means another
// server process, and a restore of a dump means another file for the table.
func (w *writer) open() error {
	const sql = `
		SELECT concat(extract(epoch FROM pg_postmaster_start_time()), ' ', pg_relation_filenode(to_regclass($2)))
		FROM syncline_collections WHERE name = $1`
	witnesses, err := collect(w.conn, pgx.RowTo[string], sql, w.collection, w.table)
	if err != nil {
		return err
	}
	if len(witnesses) > 0 {
		w.witness = witnesses[0]
		return nil
	}
	if err := w.conn.exec(fmt.Sprintf(collectionTable, w.table)); err != nil {
		return err
	}
	if err := w.conn.exec(`INSERT INTO syncline_collections VALUES ($1)`, w.collection); err != nil {
		return err
	}
	return w.open()
}

func (w *writer) Witness() (string, error) { return w.witness, nil }

func (w *writer) Advance() (string, error) {
	w.advanced = true
	return w.witness, nil
}

func (w *writer) Save(rows []store.Row) error {
	if err := w.Remove(store.Replaced(rows)); err != nil {
		return err
	}
	for chunk := range slices.Chunk(rows, rowsPerCopy) {
		err := w.conn.timed(func(ctx context.Context) error {
			sql := `COPY ` + w.table + ` (seq, updated_at, conflict, id, meta, data) FROM STDIN (FORMAT binary)`
			_, err := w.conn.PgConn().CopyFrom(ctx, bytes.NewReader(copyData(chunk)), sql)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// copyData encodes rows in COPY's binary format, which the driver would do by
// way of an interface value for each cell.
func copyData(rows []store.Row) []byte {
	const header, trailer, null, fixedBytes = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00", "\xff\xff", "\xff\xff\xff\xff", 43
	size := len(header) + len(trailer)
	for _, row := range rows {
		size += fixedBytes + len(row.ID) + rowBytes(row)
	}
	buf := append(make([]byte, 0, size), header...)
	for _, row := range rows {
		buf = binary.BigEndian.AppendUint16(buf, 6)
		buf = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(buf, 8), uint64(row.Seq))
		buf = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(buf, 8), uint64(row.UpdatedAt))
		conflict := "\x00"
		if row.Conflict {
			conflict = "\x01"
		}
		buf = appendCell(appendCell(appendCell(buf, conflict), row.ID), row.Meta)
		if row.Data == nil {
			buf = append(buf, null...)
		} else {
			buf = appendCell(buf, row.Data)
		}
	}
	return append(buf, trailer...)
}

func appendCell[T string | []byte](buf []byte, value T) []byte {
	return append(binary.BigEndian.AppendUint32(buf, uint32(len(value))), value...)
}

func (w *writer) Remove(seqs []int64) error {
	if len(seqs) == 0 {
		return nil
	}
	return w.conn.exec(`DELETE FROM `+w.table+` WHERE seq = ANY($1)`, seqs)
}

func (w *writer) SetCursors(cursors []store.Cursor) error {
	var set, values, deleted [][]byte
	for _, cursor := range cursors {
		if cursor.Value == nil {
			deleted = append(deleted, []byte(cursor.Name))
		} else {
			set, values = append(set, []byte(cursor.Name)), append(values, cursor.Value)
		}
	}
	var batch pgx.Batch
	if set != nil {
		batch.Queue(`
			INSERT INTO syncline_cursors AS stored SELECT $1, * FROM unnest($2::bytea[], $3::bytea[])
			ON CONFLICT (collection, name) DO UPDATE SET value = excluded.value WHERE stored.value != excluded.value`,
			w.collection, set, values)
	}
	if deleted != nil {
		batch.Queue(`DELETE FROM syncline_cursors WHERE collection = $1 AND name = ANY($2)`, w.collection, deleted)
	}
	return w.conn.send(&batch)
}

func (w *writer) commit() error {
	var batch pgx.Batch
	if w.advanced {
		batch.Queue(`SELECT pg_notify(`+channel+`, $1)`, w.backend.sender+" "+w.collection)
	}
	// After a failed statement the server answers COMMIT by rolling back.
	batch.Queue(`COMMIT`).Exec(func(tag pgconn.CommandTag) error {
		if tag.String() != "COMMIT" {
			return pgx.ErrTxCommitRollback
		}
		return nil
	})
	return w.conn.send(&batch)
}
