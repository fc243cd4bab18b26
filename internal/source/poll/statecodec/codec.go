// Package statecodec stores the poller's state compactly. A type lists its
// fields once, in a function that takes a Codec, and that function both writes
// and reads them, so the two directions cannot disagree.
package statecodec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sync"
)

// ErrDamaged reports state that ends early or holds impossible values.
var ErrDamaged = errors.New("stored polling state is damaged")

// Format is the first byte of what Encode makes. Decode reads earlier ones too.
const Format = 2

// Codec writes or reads the values that it is shown, in order.
type Codec struct {
	data []byte
	// older is the format of what is being read, if that is not the present one.
	older   byte
	reading bool
	damaged bool
}

// Has reports whether the data holds the fields that came with a format.
func (c *Codec) Has(format byte) bool { return c.older == 0 || c.older >= format }

// Encode returns Format, followed by what fields shows to the codec.
func Encode(fields func(*Codec)) []byte {
	return Pack(func(c *Codec) {
		c.data = append(c.data, Format)
		fields(c)
	})
}

var writers = sync.Pool{New: func() any { return new(Codec) }}

// Pack is Encode without a format, for fields that are kept in memory in their
// stored form. The result has no room to spare.
func Pack(fields func(*Codec)) []byte {
	c := writers.Get().(*Codec)
	defer writers.Put(c)
	c.data = c.data[:0]
	fields(c)
	return bytes.Clone(c.data)
}

// Unpack fills what fields shows to the codec from data that Pack made or Packed read.
func Unpack(data []byte, fields func(*Codec)) { fields(&Codec{data: data, reading: true}) }

// Packed handles what Pack made. It calls fields only to read, and the data
// that it reads is part of what Decode was given. Under an older format,
// fields must pack what it has read itself.
func (c *Codec) Packed(data *[]byte, fields func(*Codec)) {
	if !c.reading {
		c.data = append(c.data, *data...)
		return
	}
	start := c.data
	fields(c)
	if c.Has(Format) {
		*data = start[:len(start)-len(c.data)]
	}
}

// Decode fills what fields shows to the codec from data that Encode made.
func Decode(data []byte, fields func(*Codec)) error {
	if len(data) == 0 || data[0] == 0 {
		return ErrDamaged
	}
	if data[0] > Format {
		return fmt.Errorf(
			"stored polling state has format %d and this release reads format %d: run the release that wrote it",
			data[0], Format,
		)
	}
	c := Codec{data: data[1:], reading: true}
	if data[0] < Format {
		c.older = data[0]
	}
	fields(&c)
	if c.damaged || len(c.data) > 0 {
		return ErrDamaged
	}
	return nil
}

// Uint64 takes one byte for each seven bits of the value.
func (c *Codec) Uint64(v *uint64) {
	if !c.reading {
		c.data = binary.AppendUvarint(c.data, *v)
		return
	}
	value, size := binary.Uvarint(c.data)
	if size <= 0 {
		c.data, c.damaged, *v = nil, true, 0
		return
	}
	c.data, *v = c.data[size:], value
}

// Count handles a number from 0 to limit.
func (c *Codec) Count(v *int, limit int) {
	value := uint64(*v)
	c.Uint64(&value)
	if value > uint64(limit) {
		c.damaged, value = true, 0
	}
	*v = int(value)
}

// Bool takes one byte.
func (c *Codec) Bool(v *bool) {
	n := 0
	if *v {
		n = 1
	}
	c.Count(&n, 1)
	*v = n == 1
}

// Text handles a string.
func (c *Codec) Text(v *string) {
	const longest = 1 << 16
	n := len(*v)
	c.Count(&n, longest)
	switch {
	case !c.reading:
		c.data = append(c.data, *v...)
	case n > len(c.data):
		c.data, c.damaged, *v = nil, true, ""
	default:
		*v, c.data = string(c.data[:n]), c.data[n:]
	}
}

// Time handles Unix seconds to the millisecond, and minus infinity.
func (c *Codec) Time(v *float64) {
	var value uint64
	if !math.IsInf(*v, -1) {
		ms := int64(math.Round(*v * 1000))
		value = uint64(ms<<1^ms>>63) + 1
	}
	c.Uint64(&value)
	switch {
	case !c.reading:
	case value == 0:
		*v = math.Inf(-1)
	default:
		value--
		*v = float64(int64(value>>1)^-int64(value&1)) / 1000
	}
}

// Floats handles finite numbers; one that repeats its neighbour takes a byte.
func (c *Codec) Floats(values []float32) {
	var previous uint32
	for i := range values {
		change := uint64(math.Float32bits(values[i]) ^ previous)
		c.Uint64(&change)
		previous ^= uint32(change)
		values[i] = math.Float32frombits(previous)
		if v := float64(values[i]); math.IsNaN(v) || math.IsInf(v, 0) {
			c.damaged = true
		}
	}
}

// Float handles one finite number.
func (c *Codec) Float(v *float32) {
	one := [1]float32{*v}
	c.Floats(one[:])
	*v = one[0]
}

// List handles a slice's length, then each item through fields.
func List[T any](c *Codec, items *[]T, limit int, fields func(*T, *Codec)) {
	n := len(*items)
	c.Count(&n, limit)
	if c.reading {
		if n > len(c.data) {
			c.damaged, n = true, 0
		}
		*items = make([]T, n)
	}
	for i := range *items {
		fields(&(*items)[i], c)
	}
}
