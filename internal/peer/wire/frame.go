// Package wire is the format of POST /-/sync, which docs/sync-protocol.md describes.
//
// Each direction is a preamble and then frames. A frame is compressed on its
// own, so a stream has no compression state, and every frame that arrived
// before a cut can be used.
package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Where the exchange is served, and what it is called.
const (
	Path      = "/-/sync"
	MediaType = "application/vnd.syncline.sync"
)

// Preamble starts a request and a reply. Its last byte is the protocol's version.
const Preamble = "SYNC\x01"

// Limits of size, as sent and once decompressed.
const (
	MaxFrame = 48 << 20
	MaxHello = 1 << 20
)

// The ways in which a stream can be unreadable, apart from being cut short.
var (
	ErrForeign   = errors.New("not a Syncline exchange")
	ErrVersion   = errors.New("another version of the sync protocol")
	ErrMalformed = errors.New("malformed exchange")
	ErrTooLarge  = errors.New("over a limit of the exchange")
)

// Kind says what a frame has.
type Kind byte

// The kinds of frame.
const (
	KindEnd Kind = iota
	KindHello
	KindWelcome
	KindResult
	KindBatch
	KindOffer
	KindBeat

	compressed = 0x80
)

// compressFrom is the size below which compression does not pay.
const compressFrom = 200

// Pools, unlike shared coders, give their memory back when the node is idle.
// The constructors fail only on invalid options.
var (
	encoders = sync.Pool{New: func() any {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20),
			zstd.WithLowerEncoderMem(true), zstd.WithAllLitEntropyCompression(true))
		return encoder
	}}
	decoders = sync.Pool{New: func() any {
		decoder, _ := zstd.NewReader(
			nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(MaxFrame),
		)
		return decoder
	}}
)

// AppendFrame appends a frame that has payload.
func AppendFrame(buf []byte, kind Kind, payload []byte) []byte {
	if len(payload) >= compressFrom {
		encoder := encoders.Get().(*zstd.Encoder)
		packed := encoder.EncodeAll(payload, make([]byte, 0, len(payload)/4))
		encoders.Put(encoder)
		if len(packed) < len(payload) {
			buf = binary.AppendUvarint(append(buf, byte(kind)|compressed), uint64(len(payload)))
			return append(binary.AppendUvarint(buf, uint64(len(packed))), packed...)
		}
	}
	return append(binary.AppendUvarint(append(buf, byte(kind)), uint64(len(payload))), payload...)
}

// A Message is the payload of a frame that has JSON.
type Message interface{ kind() Kind }

// AppendMessage appends a frame that has m.
func AppendMessage(buf []byte, m Message) []byte {
	payload, err := json.Marshal(m)
	if err != nil {
		panic(err) // messages hold only numbers, text and times in range
	}
	return AppendFrame(buf, m.kind(), payload)
}

// A Frame has been read but not yet decompressed.
type Frame struct {
	Kind Kind
	// Size is that of the payload once decompressed.
	Size int

	body   []byte
	packed bool
}

func (f Frame) payload() ([]byte, error) {
	if !f.packed {
		return f.body, nil
	}
	decoder := decoders.Get().(*zstd.Decoder)
	defer decoders.Put(decoder)
	// Spare capacity lets the decoder copy in whole words.
	payload, err := decoder.DecodeAll(f.body, make([]byte, 0, f.Size+64))
	if err != nil || len(payload) != f.Size {
		return nil, fmt.Errorf("%w: a frame does not decompress to the %d bytes that it claims", ErrMalformed, f.Size)
	}
	return payload, nil
}

// Decode reads the frame into the message that m points to.
func (f Frame) Decode(m Message) error {
	if f.Kind != m.kind() {
		return f.Unexpected()
	}
	payload, err := f.payload()
	if err != nil {
		return err
	}
	if err := json.Unmarshal(payload, m); err != nil {
		return fmt.Errorf("%w: %.200s", ErrMalformed, err.Error())
	}
	return nil
}

// Unexpected returns the error for a frame that has no place where it came.
func (f Frame) Unexpected() error {
	return fmt.Errorf("%w: unexpected frame of kind %d", ErrMalformed, f.Kind)
}

// A Reader reads one direction of an exchange.
type Reader struct{ in *bufio.Reader }

// NewReader reads the preamble.
func NewReader(in io.Reader) (*Reader, error) {
	// Payloads bypass the buffer, so it can be small: a hub has one for each edge.
	r := &Reader{bufio.NewReaderSize(in, 256)}
	var preamble [len(Preamble)]byte
	if _, err := io.ReadFull(r.in, preamble[:]); err != nil {
		return nil, cutShort(err)
	}
	const last = len(Preamble) - 1
	switch {
	case string(preamble[:last]) != Preamble[:last]:
		return nil, ErrForeign
	case preamble[last] != Preamble[last]:
		return nil, fmt.Errorf(
			"%w: it is %d, and this node speaks %d; upgrade the older node", ErrVersion, preamble[last], Preamble[last],
		)
	}
	return r, nil
}

// Next reads a frame of up to limit bytes. After KindEnd it has read the
// stream's own end too, so the connection can serve again.
func (r *Reader) Next(limit int) (f Frame, err error) {
	head, err := r.in.ReadByte()
	if err != nil {
		return f, cutShort(err)
	}
	f.Kind, f.packed = Kind(head&^compressed), head&compressed != 0
	if f.Size, err = r.size(limit); err != nil {
		return f, err
	}
	sent := f.Size
	if f.packed {
		if sent, err = r.size(limit); err != nil {
			return f, err
		}
	}
	// The size is only a claim, so memory is taken as the bytes arrive.
	body := bytes.NewBuffer(make([]byte, 0, min(sent, 256<<10)+bytes.MinRead))
	if _, err := io.CopyN(body, r.in, int64(sent)); err != nil {
		return f, cutShort(err)
	}
	f.body = body.Bytes()
	if f.Kind == KindEnd {
		if _, err := r.in.ReadByte(); err == nil {
			return f, fmt.Errorf("%w: the stream goes on after its end", ErrMalformed)
		}
	}
	return f, nil
}

func (r *Reader) size(limit int) (int, error) {
	var digits [binary.MaxVarintLen64]byte
	for i := range digits {
		digit, err := r.in.ReadByte()
		if err != nil {
			return 0, cutShort(err)
		}
		digits[i] = digit
		if digit < 0x80 {
			break
		}
	}
	switch size, width := binary.Uvarint(digits[:]); {
	case width <= 0:
		return 0, fmt.Errorf("%w: a frame's size is no number", ErrMalformed)
	case size > uint64(limit):
		return 0, fmt.Errorf("%w: this frame may hold %d MiB, as sent and once decompressed", ErrTooLarge, limit>>20)
	default:
		return int(size), nil
	}
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
