package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/record/varint"
)

// ErrTooLarge marks a record whose data is over its collection's limit.
var ErrTooLarge = errors.New("data is too large")

// RecordError is the refusal of one record, which no retry will cure.
type RecordError struct {
	ID  string
	Err error
}

func (e *RecordError) Error() string { return fmt.Sprintf("record %.80q: %v", e.ID, e.Err) }
func (e *RecordError) Unwrap() error { return e.Err }

// Entry is a record as this node holds it. The log has one entry a record: a
// change moves the record to the end.
type Entry struct {
	ID       string
	Versions record.Set
	// Displaced holds the losers of conflicts that a write on this node
	// superseded, until Resolve dismisses them.
	Displaced []record.Version
	// Seq is the entry's place in the log, or zero if there is no such record.
	Seq int64
	// StoredAt is when this node stored the change. It never decreases along
	// the log, whatever the clock does.
	StoredAt time.Time
	// From is the tag of the peer that sent exactly these versions, or zero.
	From uint64
}

// Exists reports whether the record is live or a tombstone.
func (e Entry) Exists() bool { return e.Seq != 0 }

// Live reports whether the record exists and is not deleted.
func (e Entry) Live() bool { return e.Data() != nil }

// Data returns the shown version's data, or nil if the record is not live.
func (e Entry) Data() record.Data { return e.Versions.Shown().Data }

// UpdatedAt returns the shown version's time.
func (e Entry) UpdatedAt() time.Time { return e.Versions.Shown().UpdatedAt }

// appendRow encodes the entry, taking the space for its Meta from buf.
func (e Entry) appendRow(buf []byte) (Row, []byte) {
	start := len(buf)
	buf = binary.AppendVarint(buf, e.StoredAt.UnixMicro())
	buf = binary.AppendUvarint(buf, e.From)
	buf = e.Versions[0].AppendHeader(buf)
	buf = record.AppendVersions(buf, e.Versions[1:])
	buf = record.AppendVersions(buf, e.Displaced)
	return Row{
		Seq:       e.Seq,
		ID:        e.ID,
		Data:      e.Data(),
		UpdatedAt: e.UpdatedAt().UnixMilli(),
		Meta:      buf[start:],
		Conflict:  len(e.Displaced) > 0 || e.Versions.Conflict(),
	}, buf
}

func decodeRow(row Row) (Entry, error) {
	meta := varint.NewReader(row.Meta)
	e := Entry{ID: row.ID, Seq: row.Seq, StoredAt: time.UnixMicro(meta.Int()).UTC(), From: meta.Uint()}
	shown := record.ReadHeader(&meta)
	shown.Data = row.Data
	e.Versions = record.ReadVersions(&meta, record.Set{shown})
	e.Displaced = record.ReadVersions(&meta, nil)
	if meta.Err() != nil {
		return Entry{}, fmt.Errorf("record %q is %w: %w", row.ID, ErrDamaged, meta.Err())
	}
	return e, nil
}

func loadEntries(r Reader, ids []string) ([]Entry, error) {
	rows, err := r.Load(ids)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(ids))
	for i, row := range rows {
		if row.Seq == 0 {
			entries[i].ID = ids[i]
			continue
		}
		entries[i], err = decodeRow(row)
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}
