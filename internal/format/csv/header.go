package csv

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// SameName reports whether two names are of one column, as are "Measured At",
// "measured_at" and "measuredAt".
func SameName(a, b string) bool {
	for {
		a, b = strings.TrimLeftFunc(a, partsWords), strings.TrimLeftFunc(b, partsWords)
		x, xSize := utf8.DecodeRuneInString(a)
		y, ySize := utf8.DecodeRuneInString(b)
		if a == "" || b == "" || unicode.ToLower(x) != unicode.ToLower(y) {
			return a == b
		}
		a, b = a[xSize:], b[ySize:]
	}
}

func partsWords(r rune) bool { return r == '_' || r == '-' || unicode.IsSpace(r) }

// findColumn prefers the exact spelling.
func findColumn(header []string, name string) int {
	if i := slices.Index(header, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(header, func(cell string) bool { return SameName(cell, name) })
}

func columnNames(cells, expect []string) []string {
	names := slices.Clone(cells)
	for _, name := range expect {
		if i := findColumn(names, name); i >= 0 && !slices.Contains(expect, names[i]) {
			names[i] = name
		}
	}
	written := map[string]bool{}
	for _, name := range names {
		written[name] = true
	}
	uses := map[string]int{}
	for i, name := range names {
		if name == "" {
			name = "column_" + strconv.Itoa(i+1)
		}
		names[i] = name
		for uses[name]++; uses[name] > 1; uses[name]++ {
			names[i] = name + "_" + strconv.Itoa(uses[name])
			if !written[names[i]] {
				break
			}
		}
	}
	return names
}
