package transfer_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/upkeep/transfer"
)

// BenchmarkTransfer moves 20,000 readings.
func BenchmarkTransfer(b *testing.B) {
	const rows = 20_000
	var table strings.Builder
	table.WriteString("device,time,level,flow,rain,battery,signal,status,temperature,quality\n")
	for i := range int64(rows) {
		fmt.Fprintf(
			&table, "dam-%d,%s,%d.25,1234.5,0.2,12.61,-71,normal,18.25,good\n", i/1000,
			time.Unix(1.7e9+60*i, 0).UTC().Format(time.RFC3339), i%977,
		)
	}
	n := newNode(b)
	importing := func(file string) func(*testing.B) {
		return func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if counts, err := n.load(
					n.fresh(), file, transfer.ImportOptions{},
				); err != nil ||
					counts.Created != rows {
					b.Fatal(counts, err)
				}
			}
		}
	}
	b.Run("import table", importing(table.String()))
	if _, err := n.load("river", table.String(), transfer.ImportOptions{}); err != nil {
		b.Fatal(err)
	}
	for _, format := range []transfer.Format{transfer.NDJSON, transfer.CSV} {
		options := transfer.ExportOptions{Format: format}
		b.Run("import "+string(format), importing(n.export(b, "river", options)))
		b.Run("export "+string(format), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if written, err := transfer.Export(
					b.Context(), n.Store, "river", io.Discard, options,
				); err != nil ||
					written != rows {
					b.Fatal(written, err)
				}
			}
		})
	}
}
