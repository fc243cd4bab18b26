package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/flow/plan"
)

// maxMatrixColumns is the widest matrix that a terminal can usefully show.
const maxMatrixColumns = 50

// Plan returns a plan's partitions, matrices, timeline and conflicts.
func Plan(p *plan.Plan) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Plan of %s under the %s mechanism. Times are in seconds.\n\n", p.Flow, p.Mechanism)
	columns(&text, "PARTITION\tSERVICES", func(w io.Writer) {
		for i, services := range p.Partitions {
			fmt.Fprintf(w, "%d\t%s\n", i+1, strings.Join(services, ", "))
		}
	})
	if len(p.Order) <= maxMatrixColumns {
		columns(&text, "MATRIX\t\tONE COLUMN A SERVICE", func(w io.Writer) {
			fmt.Fprintf(w, "A\tclass\t%s\nB\tpartition\t%s\n", matrixRow(p.A), matrixRow(p.B))
			for i, row := range p.C {
				fmt.Fprintf(w, "C\t%s\t%s\n", p.Order[i], matrixRow(row))
			}
		})
	}
	text.WriteString(Timeline(p.Timeline))
	if p.Mechanism == config.None {
		fmt.Fprintf(&text, "%d services in conflict\n", len(p.InConflict))
		for _, c := range p.Conflicts {
			fmt.Fprintf(&text, "  %s, %v to %v: %s\n", c.Table, c.From, c.To, strings.Join(c.Services, ", "))
		}
	}
	return text.String()
}

func matrixRow[T int | int8](row []T) string { return strings.Trim(fmt.Sprint(row), "[]") }

// Comparison returns plans of one flow side by side.
func Comparison(plans []*plan.Plan) string {
	var text strings.Builder
	columns(&text, "MECHANISM\tTOTAL\tSYNC\tSTORAGE\tSERVICES IN CONFLICT\tDEADLINE", func(w io.Writer) {
		for _, p := range plans {
			fmt.Fprintf(
				w, "%s\t%v s\t%v s\t%s\t%d\t%s\n", p.Mechanism, p.Total, p.Sync, size(p.Storage), len(p.InConflict),
				verdict(p.Summary),
			)
		}
	})
	return strings.TrimSuffix(text.String(), "\n")
}
