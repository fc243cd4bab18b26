package device

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/syncline/syncline/internal/format/jq"
)

// AddDiscovered adds the devices of a listing. The user cannot mend a
// platform's list, so a device goes without a period or priority that is
// unusable, or is left out if that does not help. The first fault is reported.
func (l *List) AddDiscovered(listing []byte) (first error) {
	for line := range bytes.Lines(listing) {
		name, err := jq.Text(jq.Member(line, "id"))
		first = cmp.Or(first, err)
		if err != nil {
			continue
		}
		columns := columnsOf(jq.Member(line, "columns"))
		for _, optional := range []string{"period", "priority"} {
			if _, err := checkColumns(map[string]string{optional: columns[optional]}); err != nil {
				first = cmp.Or(first, fmt.Errorf("device %q: %w", name, err))
				delete(columns, optional)
			}
		}
		first = cmp.Or(first, l.add(name, columns))
	}
	return first
}
