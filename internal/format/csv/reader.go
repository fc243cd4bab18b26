// Package csv reads CSV as people and spreadsheets save it, in flat memory:
// with a byte order mark, any usual separator, a "sep=" line, titles and
// comments above the header, empty rows, and spaces around cells.
package csv

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// MaxRow is the size of the longest row that is sure to be read, in bytes.
const MaxRow = 64 << 20

// ErrEmpty reports a file that has not even a header.
var ErrEmpty = errors.New("the file is empty")

// Options say what is known about a file beforehand.
type Options struct {
	// Expect names columns that the caller may look for. The row that has the
	// most of them is the header, and those columns take this spelling.
	// Otherwise the header is found by the shape of the rows.
	Expect []string
	// Header names the columns of a file that has no header row.
	Header []string
	// Spaces says that runs of spaces or tabs part the columns.
	Spaces bool
	// UnitRows is how many rows under the header describe the columns. They are
	// skipped, but never one that holds a number or a time.
	UnitRows int
}

// RowError reports a row that does not fit the header. Reading can go on after it.
type RowError struct {
	Line  int
	Cells []string
	Cause string
}

func (e *RowError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// Reader reads the rows below a file's header.
type Reader struct {
	csv     *csv.Reader
	budget  *io.LimitedReader
	header  []string
	written []string // the header as the file has it
	skipped int      // lines above the first that csv reads
	line    int

	unitRows, unitsLeft int
	spaces              bool
	joinsClock          bool // one name stands above a date and a time of day
}

// NewReader reads up to and including the header. The text is UTF-8, or UTF-16
// with a byte order mark.
func NewReader(file io.Reader, options Options) (*Reader, error) {
	file = transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	if options.Spaces {
		file = transform.NewReader(file, runes.Map(toPlainSpace))
	}
	text := bufio.NewReaderSize(file, sampleSize)
	sample, err := text.Peek(sampleSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var rest io.Reader = text
	if !bytes.Contains(sample, []byte("\n")) && bytes.Contains(sample, []byte("\r")) { // as Excel for Mac ends lines
		sample = bytes.ReplaceAll(sample, []byte("\r"), []byte("\n"))
		rest = transform.NewReader(text, runes.Map(returnToNewline))
	}
	found, err := findLayout(sample, options)
	if err != nil {
		return nil, err
	}
	r := &Reader{budget: &io.LimitedReader{R: rest}, skipped: bytes.Count(sample[:found.start], []byte("\n"))}
	if _, err := text.Discard(found.start); err != nil {
		return nil, err
	}
	r.csv = newParser(r.budget, found.separator)
	r.csv.ReuseRecord = true
	r.unitRows, r.unitsLeft, r.spaces = options.UnitRows, options.UnitRows, options.Spaces
	r.header = options.Header
	if r.header == nil {
		cells, err := r.next()
		if err != nil {
			return nil, err
		}
		if r.spaces {
			cells, _ = uncommented(cells)
		}
		r.written = slices.Clone(cells[:span(cells)])
		r.header = columnNames(cells[:max(span(cells), min(len(cells), found.width))], options.Expect)
	}
	r.joinsClock = r.spaces && found.width == len(r.header)+1
	return r, nil
}

func returnToNewline(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}

func newParser(text io.Reader, separator rune) *csv.Reader {
	parser := csv.NewReader(text)
	parser.Comma, parser.FieldsPerRecord, parser.TrimLeadingSpace = separator, -1, separator != '\t'
	return parser
}

// Header returns the columns' names. They are unique: a second Grade is
// Grade_2, and a third column without a name is column_3.
func (r *Reader) Header() []string { return r.header }

// HeaderAsWritten is Header without the spellings of Options.Expect.
func (r *Reader) HeaderAsWritten() []string {
	cells := make([]string, len(r.header))
	copy(cells, r.written)
	return columnNames(cells, nil)
}

// Separator returns the character between the file's cells.
func (r *Reader) Separator() rune { return r.csv.Comma }

// Column returns the position of the first of these names that the header has,
// whatever its letter case, spaces, hyphens and underscores; or -1.
func (r *Reader) Column(names ...string) int {
	for _, name := range names {
		if i := findColumn(r.header, name); i >= 0 {
			return i
		}
	}
	return -1
}

// Require is Column with an error that shows the header. Call it before Read.
func (r *Reader) Require(names ...string) (int, error) {
	if i := r.Column(names...); i >= 0 {
		return i, nil
	}
	return -1, fmt.Errorf("line %d: no column is called %s; the header has %.300s",
		max(r.line, 1), strings.Join(names, " or "), fmt.Sprintf("%q", r.header))
}

// Line returns the line on which the row last read starts, counting from 1.
func (r *Reader) Line() int { return r.line }

// Read returns the next row, with one cell for each column, or io.EOF. The next
// call reuses the slice, though not the strings. Errors name their line.
func (r *Reader) Read() ([]string, error) {
	for {
		cells, err := r.next()
		if err != nil {
			return nil, err
		}
		if r.skips(cells[:span(cells)]) {
			continue
		}
		if r.joinsClock {
			cells = joinClock(cells)
		}
		switch filled := span(cells); {
		case r.spaces && filled != len(r.header):
			return nil, &RowError{r.line, slices.Clone(cells), fmt.Sprintf(
				"%d cells under a header of %d, and spaces do not show which is which", filled, len(r.header))}
		case filled > len(r.header):
			return nil, &RowError{
				r.line,
				slices.Clone(cells),
				fmt.Sprintf(
					"%d cells under a header of %d; a cell that holds %q needs double quotes around it", filled,
					len(r.header), r.csv.Comma,
				),
			}
		default:
			for len(cells) < len(r.header) {
				cells = append(cells, "")
			}
			return cells[:len(r.header)], nil
		}
	}
}

// skips reports whether a row, given without its last empty cells, is not one of the table's.
func (r *Reader) skips(cells []string) bool {
	switch {
	case len(cells) == 0, len(cells) == 1 && r.isRemark(cells[0]), r.spaces && strings.HasPrefix(cells[0], "#"):
		return true
	case slices.Equal(cells, r.written): // files joined end to end repeat the header
		r.unitsLeft = r.unitRows
		return true
	case r.unitsLeft > 0 && !hasData(cells):
		r.unitsLeft--
		return true
	default:
		r.unitsLeft = 0
		return false
	}
}

// isRemark judges a row's only cell. In a list of one column, #A1 is an entry.
func (r *Reader) isRemark(cell string) bool {
	return isComment(cell) && (len(r.header) > 1 || cell[0] != '#' || cell[1] == ' ')
}

func (r *Reader) next() ([]string, error) {
	r.budget.N = MaxRow + sampleSize
	cells, err := r.csv.Read()
	if r.budget.N == 0 {
		return nil, fmt.Errorf("the row after line %d is longer than %d MiB; is a quote left open?", r.line, MaxRow>>20)
	}
	if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, fmt.Errorf(`line %d: %w; put the whole cell in double quotes and double each " inside it`,
			r.skipped+malformed.StartLine, malformed.Err)
	} else if err != nil {
		return nil, err
	}
	line, _ := r.csv.FieldPos(0)
	r.line = r.skipped + line
	for i, cell := range cells {
		if !utf8.ValidString(cell) {
			return nil, fmt.Errorf("line %d: the text is not UTF-8; save the file as UTF-8", r.line)
		}
		cells[i] = strings.TrimSpace(cell)
	}
	return cells, nil
}
