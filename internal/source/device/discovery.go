package device

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/source/poll/fetch"
)

// Discover asks the platform for its devices, and returns them in the form that
// AddDiscovered reads: a line of {"id":...,"columns":{...}} each, in order. Of
// the columns only those wanted are kept, since a platform's others, such as
// the time last seen, would make each answer differ from the one stored.
func Discover(ctx context.Context, fetcher *fetch.Fetcher, wanted func(column string) bool) (listing []byte, err error) {
	var lines [][]byte
	var cause string
	err = fetcher.Discover(ctx, func(page fetch.Page) error {
		for _, row := range page.Readings {
			line := append(jq.AppendQuote([]byte(`{"id":`), row.Device), `,"columns":{`...)
			for name, value := range jq.Members(row.Values) {
				if wanted(string(name)) {
					line = jq.AppendMember(line, name, value)
				}
			}
			lines = append(lines, append(line, "}}\n"...))
		}
		for _, row := range page.Rejected {
			cause = cmp.Or(cause, row.Cause)
		}
		if len(lines) > MaxDevices {
			return errTooMany
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case len(lines) == 0 && cause != "":
		return nil, fmt.Errorf("no row has an id (see devices.id): %s", cause)
	case len(lines) == 0:
		return nil, errors.New("the platform lists no device")
	}
	slices.SortFunc(lines, bytes.Compare)
	return bytes.Join(lines, nil), nil
}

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
