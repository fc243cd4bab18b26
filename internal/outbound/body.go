package outbound

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/dustin/go-humanize"
)

const pieceSize = 32 << 10

// readBody returns a body of up to limit bytes, with no room to spare. One of
// unknown length is gathered in pieces, and so takes twice its size for a moment.
func readBody(resp *http.Response, limit int64) ([]byte, error) {
	switch {
	case resp.ContentLength > limit:
		return nil, tooLarge(limit)
	case resp.ContentLength > 0:
		body := make([]byte, resp.ContentLength)
		_, err := io.ReadFull(resp.Body, body)
		return body, err
	}
	var gathered pieces
	buffer := bufio.NewWriterSize(&gathered, pieceSize)
	size, err := buffer.ReadFrom(io.LimitReader(resp.Body, limit+1))
	if err != nil {
		return nil, err
	}
	if size > limit {
		return nil, tooLarge(limit)
	}
	err = buffer.Flush()
	return slices.Concat(gathered...), err
}

func tooLarge(limit int64) error {
	return fmt.Errorf("%w of %s", ErrTooLarge, humanize.IBytes(uint64(limit)))
}

// pieces keeps a copy of each write.
type pieces [][]byte

func (p *pieces) Write(piece []byte) (int, error) {
	*p = append(*p, bytes.Clone(piece))
	return len(piece), nil
}
