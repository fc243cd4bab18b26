package csv

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/format/numtext"
	"github.com/syncline/syncline/internal/format/timetext"
)

// The header must start within this many bytes and rows.
const sampleSize, sampleRows = 64 << 10, 200

// layout is what the start of a file shows about its table.
type layout struct {
	separator rune
	start     int // offset of the header row
	width     int // columns that most rows fill
}

type sampleRow struct {
	start   int
	cells   []string
	comment bool // of a table parted by spaces; the cells lack the "#"
}

func (r sampleRow) isData() bool { return !r.comment && hasData(r.cells) }

// hasData tells a row with a number or a time from one of names or units.
// A bare 1 is the unit of a ratio.
func hasData(cells []string) bool {
	return slices.ContainsFunc(cells, func(cell string) bool {
		number, _ := numtext.Comma.Read(cell) // only the zero Decimal fails
		return cell != "1" && (number != "" || timetext.MayBeTime(cell))
	})
}

var separatorLine = regexp.MustCompile(`^(?i)"?sep=([^"\r\n])"?[,;\t]*\r?\n`)

// findLayout prefers the separator that shows an expected column, and then the
// one that cuts the most rows to one length.
func findLayout(sample []byte, options Options) (layout, error) {
	if options.Spaces {
		return spacedLayout(sample, options)
	}
	separators, start := []rune{'\t', ';', ',', '|'}, 0
	if m := separatorLine.FindSubmatch(sample); m != nil {
		separators, start = bytes.Runes(m[1]), len(m[0])
	}
	var best layout
	bestScore := -1
	for _, separator := range separators {
		rows := readSample(sample, start, separator)
		if len(rows) == 0 {
			continue
		}
		header, score := 0, 0
		if options.Header == nil {
			header, score = headerByNames(rows, options.Expect), 4*sampleRows
			if header < 0 {
				header, score = headerByShape(rows), 0
			}
		}
		table := rows[header:]
		if columns := len(table[0].cells); columns > 1 {
			for _, row := range table {
				if len(row.cells) == columns {
					score += 2
				}
			}
		} else if separator == ',' {
			score++
		}
		if score > bestScore {
			best, bestScore = layout{separator, table[0].start, usualSpan(table)}, score
		}
	}
	if bestScore < 0 {
		return layout{}, ErrEmpty
	}
	return best, nil
}

// readSample returns the rows that are neither empty nor comments.
func readSample(sample []byte, start int, separator rune) []sampleRow {
	parser := newParser(bytes.NewReader(sample[start:]), separator)
	parser.LazyQuotes = true // a title may hold a stray quote
	var rows []sampleRow
	for len(rows) < sampleRows {
		offset := start + int(parser.InputOffset())
		cells, err := parser.Read()
		if err != nil {
			break
		}
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		if span(cells) > 0 && !isComment(cells[0]) {
			rows = append(rows, sampleRow{start: offset, cells: cells})
		}
	}
	return rows
}

// isComment leaves alone a column that is called "#", and an id such as #12.
// A fence comes with a table that was copied out of Markdown.
func isComment(firstCell string) bool {
	return len(firstCell) > 1 && firstCell[0] == '#' && firstCell[1]-'0' >= 10 || strings.HasPrefix(firstCell, "```")
}

// headerByNames returns the first row with the most of these names, or -1. On
// a tie it passes over a row with numbers, such as "Time,12:00" in a title.
func headerByNames(rows []sampleRow, names []string) int {
	header, most, width := -1, 1, usualSpan(rows)
	for i, row := range rows {
		score := 0
		if !slices.ContainsFunc(row.cells, startsAsNumber) {
			score++
		} else if header >= 0 && span(rows[header].cells) >= width && (most%2 == 1 || row.isData()) {
			break // the data has begun
		}
		score += 2 * countNames(row.cells, names)
		if score > most {
			header, most = i, score
		}
	}
	return header
}

func countNames(cells, names []string) (n int) {
	for _, name := range names {
		if findColumn(cells, name) >= 0 {
			n++
		}
	}
	return n
}

// headerByShape returns the first row that is as wide as the table. If that
// holds numbers, it is data, and the header above it left a column unnamed.
func headerByShape(rows []sampleRow) int {
	width := usualSpan(rows)
	first := slices.IndexFunc(rows, func(row sampleRow) bool { return span(row.cells) >= width })
	if slices.ContainsFunc(rows[first].cells, startsAsNumber) && first > 0 {
		if above := rows[first-1].cells; span(above) > 1 && !slices.ContainsFunc(above, startsAsNumber) {
			return first - 1
		}
	}
	return first
}

func startsAsNumber(cell string) bool {
	cell = strings.TrimLeft(cell, "+-")
	return cell != "" && cell[0]-'0' < 10
}

// span returns the number of cells up to the last that is not empty.
func span(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}

// usualSpan returns the most common span, and the widest of equally common
// ones. Rows of one cell, as titles are, count only if there are no others.
func usualSpan(rows []sampleRow) int {
	counts, usual, divided := map[int]int{}, 1, 0
	for _, row := range rows {
		if len(row.cells) > 1 {
			divided++
		}
		if n := span(row.cells); n > 1 {
			counts[n]++
			if counts[n] > counts[usual] || counts[n] == counts[usual] && n > usual {
				usual = n
			}
		}
	}
	// One stray separator in a list of single cells does not make a table.
	if divided == 1 {
		return 1
	}
	return usual
}
