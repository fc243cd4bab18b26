package varint_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/syncline/syncline/internal/record/varint"
)

// What was appended is read back, and any shorter input is refused.
func FuzzReader(f *testing.F) {
	f.Add(uint64(1<<63), int64(-5), []byte("text"), uint(3))
	f.Fuzz(func(t *testing.T, unsigned uint64, signed int64, text []byte, cut uint) {
		whole := binary.BigEndian.AppendUint64(
			varint.AppendBytes(binary.AppendVarint(binary.AppendUvarint(nil, unsigned), signed), text), unsigned,
		)
		r := varint.NewReader(whole)
		if r.Uint() != unsigned || r.Int() != signed || !bytes.Equal(r.Bytes(), text) || r.Uint64() != unsigned ||
			r.Len() != 0 ||
			r.Err() != nil {
			t.Errorf("%x was not read back: %v", whole, r.Err())
		}
		r = varint.NewReader(whole[:cut%uint(len(whole))])
		_, _, _, _ = r.Uint(), r.Int(), r.Bytes(), r.Uint64()
		if r.Err() == nil {
			t.Errorf("a part of %x was accepted", whole)
		}
		r = varint.NewReader(text)
		if value := r.Bytes(); len(value)+r.Len() > len(text) {
			t.Errorf("%x gave %x", text, value)
		}
	})
}
