package csv

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

func toPlainSpace(r rune) rune {
	if r == '\t' || unicode.Is(unicode.Zs, r) {
		return ' '
	}
	return r
}

// uncommented returns the cells of a row without the "#" before them, and
// whether there was one. Tables parted by spaces often have their header in a comment.
func uncommented(cells []string) (bare []string, comment bool) {
	bare = slices.Clone(cells[:span(cells)])
	if len(bare) == 0 || !strings.HasPrefix(bare[0], "#") {
		return bare, false
	}
	bare[0] = strings.TrimLeft(bare[0], "#")
	if bare[0] == "" {
		bare = bare[1:]
	}
	return bare, true
}

// spacedSample reads each line alone, so that a quote in a sentence takes no others with it.
func spacedSample(sample []byte) (rows []sampleRow) {
	start := 0
	for line := range bytes.Lines(sample) {
		parser := newParser(bytes.NewReader(line), ' ')
		parser.LazyQuotes = true
		cells, _ := parser.Read() // an empty line has none
		if bare, comment := uncommented(cells); len(bare) > 0 {
			rows = append(rows, sampleRow{start, bare, comment})
		}
		start += len(line)
	}
	return rows
}

// spacedLayout looks for the header just above the data, since every sentence
// further up has cells too.
func spacedLayout(sample []byte, options Options) (layout, error) {
	rows := spacedSample(sample)
	if len(rows) == 0 {
		return layout{}, ErrEmpty
	}
	first, usual := findData(rows)
	switch {
	case first < 0:
		return layout{' ', rows[max(headerByNames(rows, options.Expect), 0)].start, 0}, nil
	case options.Header != nil:
		return layout{' ', rows[first].start, len(usual)}, nil
	}
	const mostUnitRows = 3
	widths := []int{len(usual), len(joinClock(slices.Clone(usual)))}
	header, most := max(first-1, 0), -1
	for i := max(first-1-mostUnitRows, 0); i < first; i++ {
		named := countNames(rows[i].cells, options.Expect)
		if named > most && slices.Contains(widths, len(rows[i].cells)) && !rows[i].isData() {
			header, most = i, named
		}
	}
	return layout{' ', rows[header].start, len(usual)}, nil
}

// findData returns where the rows of data begin, or -1, and one of the usual width.
func findData(rows []sampleRow) (first int, usual []string) {
	counts, last := map[int]int{}, -1
	for i, row := range rows {
		if !row.isData() {
			continue
		}
		last = i
		counts[len(row.cells)]++
		if counts[len(row.cells)] >= counts[len(usual)] {
			usual = row.cells
		}
	}
	for i, row := range rows {
		// A title may hold a number too, but data does not follow right after it.
		continues := i == last || i < last && rows[i+1].isData()
		if !row.isData() || len(row.cells) != len(usual) || !continues {
			continue
		}
		// Rows that lack cells may come before it.
		for i > 0 && rows[i-1].isData() {
			i--
		}
		return i, usual
	}
	return -1, nil
}

var (
	dateCell  = regexp.MustCompile(`^\d+[-/.]\w+[-/.]\d+$`)
	clockCell = regexp.MustCompile(`^\d\d?:\d\d`)
)

// joinClock makes one cell of the first date that a time of day follows.
func joinClock(cells []string) []string {
	for i := 1; i < len(cells); i++ {
		if clockCell.MatchString(cells[i]) && dateCell.MatchString(cells[i-1]) {
			return slices.Replace(cells, i-1, i+1, cells[i-1]+" "+cells[i])
		}
	}
	return cells
}
