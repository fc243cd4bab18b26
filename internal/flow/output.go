package flow

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/s2"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/record/varint"
	"github.com/syncline/syncline/internal/store"
)

const (
	// chunkBytes is the size, before compression, at which a chunk is closed.
	chunkBytes = 256 << 10
	// lineAllowance is what a line may have beyond twice the largest record.
	lineAllowance = 64 << 10
)

var errLineShape = errors.New(`expected {"id":...,"data":{...}} or {"id":...,"deleted":true}`)

// output checks the lines that a service prints as they come, and spools them
// in chunks. A chunk is an S2 block of ids and data, each after its length; a
// delete has no data. Outboxes store chunks as they are.
type output struct {
	spool
	prefix string
	rules  store.Rules
	limit  config.Size

	partial []byte // a line that has not ended yet
	chunk   []byte
	lines   int64
	printed int64
	records int64
	bytes   int64 // of ids and data
	refusal error
}

func (o *output) Write(p []byte) (int, error) {
	o.printed += int64(len(p))
	if o.printed > int64(o.limit) {
		o.refusal = fmt.Errorf("printed more than max_output, %s", o.limit)
	}
	for rest := p; len(rest) > 0 && o.refusal == nil; {
		line, after, ended := bytes.Cut(rest, []byte("\n"))
		rest = after
		if !ended || len(o.partial) > 0 {
			o.partial = append(o.partial, line...)
			line = o.partial
		}
		if longest := 2*o.rules.MaxData + lineAllowance; len(line) > longest {
			o.refusal = fmt.Errorf(
				"output line %d: is longer than the limit of %d bytes, which follows from max_record", o.lines+1,
				longest,
			)
		} else if ended {
			o.endLine(line)
		}
	}
	if o.refusal != nil {
		return 0, o.refusal
	}
	return len(p), nil
}

// finish takes a last line that has no end.
func (o *output) finish() error {
	o.endLine(o.partial)
	if o.refusal != nil {
		return o.refusal
	}
	return o.endChunk()
}

func (o *output) endLine(line []byte) {
	o.lines, o.partial = o.lines+1, o.partial[:0]
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
	if len(line) == 0 {
		return
	}
	id, data, err := parseLine(line)
	if err == nil {
		err = o.rules.Check(o.prefix+id, data)
	}
	if err != nil {
		o.refusal = fmt.Errorf("output line %d: %w; the line starts: %.80s", o.lines, err, bytes.ToValidUTF8(line, nil))
		return
	}
	o.records, o.bytes = o.records+1, o.bytes+int64(len(o.prefix)+len(id)+len(data))
	o.chunk = varint.AppendBytes(varint.AppendBytes(o.chunk, id), data)
	if len(o.chunk) >= chunkBytes {
		o.refusal = o.endChunk()
	}
}

// parseLine ignores other members, so that a line of input may be passed on as it is.
func parseLine(line []byte) (id string, data record.Data, err error) {
	if !jsontext.Value(line).IsValid(jsontext.AllowDuplicateNames(true)) {
		_, err := record.ParseData(line) // for where and why
		return "", nil, fmt.Errorf("is not JSON (%w); print one object a line, and logs on stderr", errors.Unwrap(err))
	}
	var rawID, rawData []byte
	deleted := false
	for name, value := range jq.Members(line) {
		switch string(name) {
		case "id":
			rawID = value
		case "data":
			rawData = value
		case "deleted":
			deleted = string(value) == "true"
		}
	}
	if kind := jq.KindOf(rawID); kind == jq.String || kind == jq.Number {
		id, _ = jq.Text(rawID)
	}
	if id == "" || deleted != (jq.KindOf(rawData) == jq.Null) {
		return "", nil, errLineShape
	}
	if !deleted {
		data, err = record.ParseData(rawData)
	}
	return id, data, err
}

func (o *output) endChunk() error {
	if len(o.chunk) == 0 {
		return nil
	}
	block := s2.Encode(nil, o.chunk)
	o.chunk = o.chunk[:0]
	return o.write(varint.AppendBytes(nil, block))
}

// chunks yields the finished output.
func (o *output) chunks() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		if o.size == 0 {
			return
		}
		spooled, err := o.reader()
		for r := bufio.NewReader(spooled); err == nil; {
			var size uint64
			size, err = binary.ReadUvarint(r)
			if errors.Is(err, io.EOF) {
				return
			} else if err != nil {
				break
			}
			chunk := make([]byte, size)
			_, err = io.ReadFull(r, chunk)
			if err == nil && !yield(chunk, nil) {
				return
			}
		}
		yield(nil, err)
	}
}

// decodeChunk puts prefix before each id.
func decodeChunk(chunk []byte, prefix string) ([]store.Change, error) {
	raw, err := s2.Decode(nil, chunk)
	var changes []store.Change
	r := varint.NewReader(raw)
	for r.Len() > 0 {
		change := store.Change{ID: prefix + string(r.Bytes())}
		if data := r.Bytes(); len(data) > 0 {
			change.Data = data
		}
		changes = append(changes, change)
	}
	if err := errors.Join(err, r.Err()); err != nil {
		return nil, fmt.Errorf("a service's stored output is damaged: %w", err)
	}
	return changes, nil
}
