package csvfile

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// foldName makes "Measured At", "measured_at" and "measuredAt" equal.
func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// findColumn prefers the exact spelling.
func findColumn(header []string, name string) int {
	if i := slices.Index(header, name); i >= 0 {
		return i
	}
	folded := foldName(name)
	return slices.IndexFunc(header, func(cell string) bool { return foldName(cell) == folded })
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
			if names[i] = name + "_" + strconv.Itoa(uses[name]); !written[names[i]] {
				break
			}
		}
	}
	return names
}
