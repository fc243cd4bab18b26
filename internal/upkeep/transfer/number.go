package transfer

import (
	"errors"
	"strings"

	"github.com/syncline/syncline/internal/format/csv"
	"github.com/syncline/syncline/internal/format/numtext"
)

// decimalOf goes by the numbers near the top of a table that can be read only
// one way. Failing those, it trusts a sign that suits the separator: points
// between commas, or commas between semicolons. Between commas, "1,2" may
// always be a list.
func decimalOf(table *csv.Reader) numtext.Decimal {
	const sampleRows = 1000
	lead, points, commas := 0, false, false
	for range sampleRows {
		cells, err := table.Read()
		if _, misfit := errors.AsType[*csv.RowError](err); err != nil && !misfit {
			break // the real reading reports it
		}
		for _, cell := range cells {
			switch point, comma := numtext.Meanings(cell); {
			case point == comma:
			case comma == "":
				lead++
			case point == "":
				lead--
			default:
				points, commas = points || strings.Contains(cell, "."), commas || strings.Contains(cell, ",")
			}
		}
	}
	semicolons := table.Separator() == ';'
	switch {
	case lead > 0, lead == 0 && !semicolons && !commas:
		return numtext.Point
	case lead < 0 && table.Separator() != ',', semicolons && commas && !points:
		return numtext.Comma
	default:
		return 0
	}
}
