package wire

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/record/varint"
	"github.com/syncline/syncline/internal/store"
)

// Limits of one batch, and of one record in it.
const (
	MaxBatchRecords = 10_000
	MaxVersions     = 1024
	maxBatchWrites  = 200_000 // versions in all
	maxRecordBytes  = MaxFrame - 4<<20
	// UsualBatchBytes is where a sender ends a batch, unless its first record is larger.
	UsualBatchBytes = 2 << 20
)

// A Batch has records of one collection. A record without versions stands
// for one that is over the limits of a batch.
type Batch struct {
	Collection string
	// Through, in a reply, is where the pull stands once the batch is stored.
	// Its Seq is zero for records that were asked for by id.
	Through store.Position
	Records []store.Incoming
}

// Size is about what a record takes in a batch, before compression.
func Size(id string, versions record.Set) int {
	size := len(id)
	for _, v := range versions {
		size += 16 + 12*len(v.Vector) + len(v.Data)
	}
	return size
}

// AppendBatch appends a frame that has b. Ids, headers, sizes and data each
// have their own column, since like things side by side compress better.
func AppendBatch(buf []byte, b Batch) []byte {
	var ids, headers, sizes, header, lastHeader []byte
	var lastID string
	dataBytes := 0
	for _, r := range b.Records {
		shared := 0
		for shared < min(len(lastID), len(r.ID)) && lastID[shared] == r.ID[shared] {
			shared++
		}
		ids = varint.AppendBytes(binary.AppendUvarint(ids, uint64(shared)), r.ID[shared:])
		lastID = r.ID

		versions := sendable(r)
		sizes = binary.AppendUvarint(sizes, uint64(len(versions)))
		for _, v := range versions {
			header = v.AppendHeader(header[:0])
			headers = varint.AppendBytes(headers, header)
			// Neighbours differ by a little in time and count, so differences repeat.
			delta := headers[len(headers)-len(header):]
			for i := range min(len(delta), len(lastHeader)) {
				delta[i] -= lastHeader[i]
			}
			header, lastHeader = lastHeader, header
			sizes = binary.AppendUvarint(sizes, uint64(len(v.Data)))
			dataBytes += len(v.Data)
		}
	}
	payload := make([]byte, 0, 256+len(ids)+len(headers)+len(sizes)+dataBytes)
	payload = varint.AppendBytes(payload, b.Collection)
	payload = varint.AppendBytes(payload, b.Through.String())
	payload = binary.AppendUvarint(payload, uint64(len(b.Records)))
	for _, column := range [][]byte{ids, headers, sizes} {
		payload = varint.AppendBytes(payload, column)
	}
	for _, r := range b.Records {
		for _, v := range sendable(r) {
			payload = append(payload, v.Data...)
		}
	}
	return AppendFrame(buf, KindBatch, payload)
}

func sendable(r store.Incoming) record.Set {
	if len(r.Versions) > MaxVersions || Size(r.ID, r.Versions) > maxRecordBytes {
		return nil
	}
	return r.Versions
}

// Batch decodes a frame of KindBatch. Ids and data are not validated.
func (f Frame) Batch() (Batch, error) {
	if f.Kind != KindBatch {
		return Batch{}, f.Unexpected()
	}
	payload, err := f.payload()
	if err != nil {
		return Batch{}, err
	}
	r := varint.NewReader(payload)
	b := Batch{Collection: string(r.Bytes())}
	b.Through, err = store.ParsePosition(string(r.Bytes()))
	count := r.Count()
	c := columns{
		ids:     varint.NewReader(r.Bytes()),
		headers: varint.NewReader(r.Bytes()),
		sizes:   varint.NewReader(r.Bytes()),
	}
	c.data = payload[len(payload)-r.Len():]
	if r.Err() != nil || err != nil {
		return Batch{}, errBatch
	}
	if count > MaxBatchRecords {
		return Batch{}, fmt.Errorf("%w: a batch may hold %d records", ErrTooLarge, MaxBatchRecords)
	}
	b.Records = make([]store.Incoming, count)
	c.versions = make([]record.Version, 0, count)
	for i := range b.Records {
		if b.Records[i], err = c.next(); err != nil {
			return Batch{}, err
		}
	}
	if c.ids.Len()+c.headers.Len()+c.sizes.Len()+len(c.data) > 0 {
		return Batch{}, errBatch
	}
	return b, nil
}

var errBatch = fmt.Errorf("%w: a batch's columns do not fit together", ErrMalformed)

// maxHeaderBytes admits the vector of a write that supersedes MaxVersions versions.
const maxHeaderBytes = 24 << 10

type columns struct {
	ids, headers, sizes varint.Reader
	data                []byte

	lastID, lastHeader, spare []byte
	versions                  []record.Version
}

func (c *columns) next() (store.Incoming, error) {
	shared, rest, count := c.ids.Uint(), c.ids.Bytes(), c.sizes.Uint()
	switch {
	case c.ids.Err() != nil || c.sizes.Err() != nil || shared > uint64(len(c.lastID)) || int(shared)+len(rest) > record.MaxIDBytes:
		return store.Incoming{}, errBatch
	case count > MaxVersions || len(c.versions)+int(count) > maxBatchWrites:
		return store.Incoming{}, fmt.Errorf(
			"%w: a record may have %d versions, and a batch %d", ErrTooLarge, MaxVersions, maxBatchWrites,
		)
	}
	c.lastID = append(c.lastID[:shared], rest...)
	first := len(c.versions)
	for range count {
		header, size := c.headers.Bytes(), c.sizes.Uint()
		if c.sizes.Err() != nil || size > uint64(len(c.data)) || len(header) > maxHeaderBytes {
			return store.Incoming{}, errBatch
		}
		restored := append(c.spare[:0], header...)
		for i := range min(len(restored), len(c.lastHeader)) {
			restored[i] += c.lastHeader[i]
		}
		c.spare, c.lastHeader = c.lastHeader, restored
		fields := varint.NewReader(restored)
		v := record.ReadHeader(&fields)
		if fields.Err() != nil || fields.Len() > 0 {
			return store.Incoming{}, errBatch
		}
		if size > 0 {
			v.Data, c.data = c.data[:size:size], c.data[size:]
		}
		c.versions = append(c.versions, v)
	}
	return store.Incoming{ID: string(c.lastID), Versions: slices.Clip(c.versions[first:])}, nil
}
