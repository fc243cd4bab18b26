package store

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Position is a place in one collection's log. The zero Position is the start
// of any log. Before following one, ask the snapshot whether it Knows it.
type Position struct {
	Epoch uint64
	// Seq is the last entry read.
	Seq int64
	// Head is where the log ended at that read. The reader has passed the old places
	// of records that moved past Seq, so the position is valid only in a log that reaches Head.
	Head int64
}

// String returns the form that ParsePosition reads, which is safe in a URL.
func (p Position) String() string {
	return fmt.Sprintf("%x.%d.%d", p.Epoch, p.Seq, p.Head-p.Seq)
}

// ParsePosition reads what String wrote. Empty text is the zero Position.
func ParsePosition(text string) (Position, error) {
	if text == "" {
		return Position{}, nil
	}
	if parts := strings.Split(text, "."); len(parts) == 3 {
		epoch, epochErr := strconv.ParseUint(parts[0], 16, 64)
		seq, seqErr := strconv.ParseUint(parts[1], 10, 62)
		ahead, aheadErr := strconv.ParseUint(parts[2], 10, 62)
		if cmp.Or(epochErr, seqErr, aheadErr) == nil {
			return Position{Epoch: epoch, Seq: int64(seq), Head: int64(seq + ahead)}, nil
		}
	}
	return Position{}, fmt.Errorf("%.60q is not a log position", text)
}

// MarshalText implements encoding.TextMarshaler.
func (p Position) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Position) UnmarshalText(text []byte) (err error) {
	*p, err = ParsePosition(string(text))
	return err
}
