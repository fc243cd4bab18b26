package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
)

// jsonLines prints each value on a line of its own.
func (a *app) jsonLines() *json.Encoder {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	return encoder
}

// printJSON prints a report.
func (a *app) printJSON(report any) error {
	encoder := a.jsonLines()
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}

// table prints aligned columns. One with no rows prints nothing.
type table struct {
	header []string
	rows   [][]string
}

func newTable(header ...string) *table { return &table{header: header} }

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

// section prints the table after an empty line.
func (t *table) section(w io.Writer) {
	if len(t.rows) > 0 {
		fmt.Fprintln(w)
		t.print(w)
	}
}

func (t *table) print(w io.Writer) {
	if len(t.rows) == 0 {
		return
	}
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{t.header}, t.rows...) {
		for i := range row {
			row[i] = printable(row[i])
		}
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush() // as with the rest of a report, a closed stdout is the reader's choice
}

// printable keeps text from a platform or a peer from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// count prints a number with separators.
func count[T ~int | ~int64](n T) string { return humanize.Comma(int64(n)) }

// relative prints a time as "3 minutes ago" or "5 seconds from now".
func relative(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return humanize.Time(t)
}

// counted prints a number with its noun: "1 row", "2,500 rows".
func counted[T ~int | ~int64](n T, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return count(n) + " " + noun + "s"
}
