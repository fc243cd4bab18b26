// Package varint reads back what encoding/binary's Append functions wrote.
package varint

import (
	"encoding/binary"
	"errors"
)

// ErrMalformed reports input that is cut short or holds an impossible length.
var ErrMalformed = errors.New("malformed binary data")

// Reader consumes a buffer. After the first failure every method returns a
// zero value, so a decoder need only check Err once, at the end.
type Reader struct {
	rest []byte
	err  error
}

// NewReader reads from buf, without copying it.
func NewReader(buf []byte) Reader { return Reader{rest: buf} }

// Err returns the first failure.
func (r *Reader) Err() error { return r.err }

// Len returns the number of unread bytes.
func (r *Reader) Len() int { return len(r.rest) }

// Fail marks the input as malformed.
func (r *Reader) Fail() { r.rest, r.err = nil, ErrMalformed }

// Uint reads an unsigned varint.
func (r *Reader) Uint() uint64 {
	value, size := binary.Uvarint(r.rest)
	r.skip(size)
	return value
}

// Int reads a signed varint.
func (r *Reader) Int() int64 {
	value, size := binary.Varint(r.rest)
	r.skip(size)
	return value
}

// Uint64 reads eight big-endian bytes.
func (r *Reader) Uint64() uint64 {
	if len(r.rest) < 8 {
		r.Fail()
		return 0
	}
	value := binary.BigEndian.Uint64(r.rest)
	r.skip(8)
	return value
}

// Count reads the length of a list whose items take at least a byte each, so
// the result is safe to allocate.
func (r *Reader) Count() int {
	count := r.Uint()
	if count > uint64(len(r.rest)) {
		r.Fail()
		return 0
	}
	return int(count)
}

// Bytes reads what AppendBytes wrote. The result shares the reader's buffer.
func (r *Reader) Bytes() []byte {
	size := r.Count()
	value := r.rest[:size:size]
	r.rest = r.rest[size:]
	return value
}

func (r *Reader) skip(size int) {
	if size <= 0 {
		r.Fail()
		return
	}
	r.rest = r.rest[size:]
}

// AppendBytes appends value after its length.
func AppendBytes[T ~string | ~[]byte](buf []byte, value T) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(value))), value...)
}
