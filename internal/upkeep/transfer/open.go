package transfer

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func openRows(file io.ReaderAt, options ImportOptions, maxData int) (rowReader, error) {
	open := func() *bufio.Reader {
		toUTF8 := unicode.BOMOverride(cmp.Or(options.Encoding, encoding.Nop).NewDecoder())
		return bufio.NewReaderSize(
			transform.NewReader(bufio.NewReaderSize(io.NewSectionReader(file, 0, math.MaxInt64), 256<<10), toUTF8),
			64<<10,
		)
	}
	text := open()
	start, err := text.Peek(4096)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	for _, signature := range []string{"PK\x03\x04", "\xd0\xcf\x11\xe0", "\x1f\x8b"} {
		if bytes.HasPrefix(start, []byte(signature)) {
			return nil, errors.New("this is a workbook or an archive: save the sheet as CSV, or unpack the file")
		}
	}
	start = bytes.TrimSpace(start)
	if len(start) == 0 || options.Format == NDJSON || options.Format == "" && (start[0] == '{' || start[0] == '[') {
		return newJSONRows(text, open, options, maxData), nil
	}
	return newCSVRows(text, open, options)
}
