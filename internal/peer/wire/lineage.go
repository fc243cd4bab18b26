package wire

import (
	"encoding/base64"
	"encoding/binary"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/record/varint"
)

// MaxLineage is the most counters that a Lineage may have.
const MaxLineage = 64

// A Lineage tells apart the stores that share a token, copies too. It is the
// vector of a record that the caller keeps rewriting: first the store's present
// writer, and then how far it knows each earlier one to have come.
type Lineage record.Vector

// MarshalText implements encoding.TextMarshaler.
func (l Lineage) MarshalText() ([]byte, error) {
	var buf []byte
	for _, c := range l {
		buf = binary.AppendUvarint(binary.BigEndian.AppendUint64(buf, uint64(c.Writer)), c.Count)
	}
	return base64.RawStdEncoding.AppendEncode(nil, buf), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *Lineage) UnmarshalText(text []byte) error {
	buf, err := base64.RawStdEncoding.AppendDecode(nil, text)
	if err != nil {
		return err
	}
	r := varint.NewReader(buf)
	for *l = nil; r.Len() > 0 && r.Err() == nil; {
		*l = append(*l, record.Counter{Writer: record.Writer(r.Uint64()), Count: r.Uint()})
	}
	return r.Err()
}
