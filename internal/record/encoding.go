package record

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/syncline/syncline/internal/record/varint"
)

// A version's header starts with these flags. Fields that hold their default
// are left out. The layout is part of the stored format.
const (
	hasPriority = 1 << iota
	hasTie
	hasBasis
	knownFlags = 1<<iota - 1
)

// AppendHeader appends every field of the version but its data.
func (v Version) AppendHeader(buf []byte) []byte {
	flags := len(buf)
	buf = append(buf, 0)
	if v.Priority != 0 {
		buf[flags] |= hasPriority
		buf = binary.AppendVarint(buf, int64(v.Priority))
	}
	if v.Tie != DefaultTie {
		buf[flags] |= hasTie
		buf = binary.AppendVarint(buf, int64(v.Tie))
	}
	if v.Basis != 0 {
		buf[flags] |= hasBasis
		buf = binary.BigEndian.AppendUint64(buf, v.Basis)
	}
	buf = binary.AppendVarint(buf, v.UpdatedAt.Unix())
	buf = binary.AppendUvarint(buf, uint64(v.UpdatedAt.Nanosecond()))
	buf = binary.AppendUvarint(buf, uint64(len(v.Vector)))
	for _, counter := range v.Vector {
		buf = binary.BigEndian.AppendUint64(buf, uint64(counter.Writer))
		buf = binary.AppendUvarint(buf, counter.Count)
	}
	return buf
}

// ReadHeader reads what AppendHeader wrote.
func ReadHeader(r *varint.Reader) Version {
	v := Version{Tie: DefaultTie}
	flags := r.Uint()
	var priority int64
	if flags&hasPriority != 0 {
		priority = r.Int()
	}
	if flags&hasTie != 0 {
		v.Tie = time.Duration(r.Int())
	}
	if flags&hasBasis != 0 {
		v.Basis = r.Uint64()
	}
	seconds, nanoseconds := r.Int(), r.Uint()
	v.Vector = make(Vector, r.Count())
	for i := range v.Vector {
		v.Vector[i] = Counter{Writer: Writer(r.Uint64()), Count: r.Uint()}
	}
	v.Priority, v.UpdatedAt = int32(priority), time.Unix(seconds, int64(nanoseconds)).UTC()
	if flags > knownFlags || len(v.Vector) == 0 || nanoseconds >= 1e9 ||
		priority < math.MinInt32 || priority > math.MaxInt32 || CheckTime(v.UpdatedAt) != nil {
		r.Fail()
	}
	return v
}

// AppendVersions appends whole versions, with their data.
func AppendVersions(buf []byte, versions []Version) []byte {
	buf = binary.AppendUvarint(buf, uint64(len(versions)))
	for _, v := range versions {
		buf = varint.AppendBytes(v.AppendHeader(buf), v.Data)
	}
	return buf
}

// ReadVersions reads what AppendVersions wrote and appends it to versions.
// The data shares the reader's buffer and is not validated.
func ReadVersions(r *varint.Reader, versions []Version) []Version {
	for count := r.Count(); count > 0 && r.Err() == nil; count-- {
		v := ReadHeader(r)
		if data := r.Bytes(); len(data) > 0 {
			v.Data = data
		}
		versions = append(versions, v)
	}
	return versions
}
