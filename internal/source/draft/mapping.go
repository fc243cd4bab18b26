package draft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/jq"
)

var (
	errNoRows  = errors.New("found no rows with a time in the response")
	errSampled = errors.New("enough rows")
)

// guessMapping fills in records, time, device, key and values. It parses the
// response again once records is known, which decides the lists in XML.
func (d *drafter) guessMapping(ctx context.Context, a answer, doc []byte) error {
	mapping := &d.mapping
	found := findRows([][]byte{doc}, 0)
	if found == nil {
		found = findOneRow(doc, mapping.Format == config.FormatXML)
	}
	found.writeInto(mapping)
	records, err := jq.Compile(mapping.Records)
	if err != nil {
		return err
	}
	doc, _, err = a.parse(*mapping)
	if err != nil {
		return err
	}
	var rows [][]byte
	err = records.Each(ctx, doc, func(row []byte) error {
		rows = append(rows, row)
		if len(rows) == maxSample {
			return errSampled
		}
		return nil
	})
	fields := fieldsOf(rows)
	when := findTime(fields)
	if when == nil {
		if err != nil && !errors.Is(err, errSampled) {
			return fmt.Errorf("%w: %w", errNoRows, err)
		}
		return errNoRows
	}
	d.setTime(when)
	// A row without a time, such as a total, says nothing about the fields of readings.
	rows = withTimes(rows, when)
	fields, when.texts = fieldsOf(rows), withTimes(when.texts, when)

	take := func(path string) *field {
		i := slices.IndexFunc(fields, func(f *field) bool { return f.path == path })
		if i < 0 {
			return &field{texts: make([]string, len(rows))}
		}
		taken := fields[i]
		fields = slices.Delete(fields, i, i+1)
		return taken
	}
	for _, path := range append(when.parts, when.path) {
		take(path)
	}
	if device := best(fields, deviceScore); mapping.Device == "" && device != nil {
		mapping.Device = device.path
	}
	instant := together(take(mapping.Device), when)
	if key := keyFor(instant, fields); mapping.Key == "" && key != nil {
		mapping.Key = key.path
	}
	take(mapping.Key)
	d.doubtSharedTimes(ctx, rows, when)
	d.setValues(fields)
	return nil
}

// withTimes returns the items of those rows that have a time.
func withTimes[T any](items []T, when *field) (kept []T) {
	for i, text := range when.texts {
		if looksLikeTime(text) || isDayNumber(text) {
			kept = append(kept, items[i])
		}
	}
	return kept
}

// doubtSharedTimes notes rows that the draft does not tell apart.
func (d *drafter) doubtSharedTimes(ctx context.Context, rows [][]byte, when *field) {
	ids := &field{texts: slices.Clone(when.texts)}
	for _, source := range []string{d.mapping.Device, d.mapping.Key} {
		part, err := jq.Compile(cmp.Or(source, "null"))
		if err != nil {
			return // the trial of the draft reports it
		}
		for i, row := range rows {
			text, _ := part.Text(ctx, row) // such a row is set aside, with a note of its own
			ids.texts[i] += "\n" + text
		}
	}
	counts, most := map[string]int{}, 0
	for _, id := range ids.texts {
		counts[id]++
		most = max(most, counts[id])
	}
	switch {
	case most > 1:
		d.doubt("Up to %d rows get one time from %s, with nothing to tell them apart. "+
			"Check time, or set device or key.", most, when.path)
	case len(rows) > 2 && when.distinct() == 1:
		d.doubt("All rows get one time from %s. Check that it is when they were measured.", when.path)
	}
}

// deviceScore passes over a bare id that differs in every row, which is the row's own.
func deviceScore(f *field) int {
	score := byName(deviceHints)(f)
	if score <= 3 && len(f.texts) > 1 && f.distinct() == len(f.texts) {
		return 0
	}
	return score
}

var seriesName = regexp.MustCompile(`(?i)^\.(name|label|series)$`)

// keyFor returns a field that tells apart the rows of an instant, or nil if they
// need none or only their values do.
func keyFor(instant *field, fields []*field) *field {
	return best(fields, func(f *field) int {
		if together(instant, f).distinct() == instant.distinct() {
			return 0
		}
		return keyScore(f)
	})
}

func keyScore(f *field) int {
	if seriesName.MatchString(f.path) {
		return 1
	}
	return byName(keyHints)(f)
}

func together(a, b *field) *field {
	both := &field{texts: make([]string, len(a.texts))}
	for i := range both.texts {
		both.texts[i] = a.texts[i] + " " + b.texts[i]
	}
	return both
}

// writeInto sets records, and device and key where the way to a row gives them.
// Those are added to the row, since the other expressions see nothing else.
func (r *route) writeInto(mapping *config.Decoding) {
	jq := "."
	var added, keys []string
	for _, s := range r.steps {
		jq += s.jq
		if s.entries {
			jq += " | to_entries[]"
		}
		for _, l := range s.labels {
			name := "series" + strings.TrimPrefix(strconv.Itoa(len(keys)+1), "1")
			if l.device && mapping.Device == "" {
				name, mapping.Device = "station", ".station"
			} else {
				keys = append(keys, "."+name)
			}
			jq, added = jq+" | "+l.jq+" as $"+name, append(added, "$"+name)
		}
		if s.entries {
			jq += " | .value"
		} else if len(s.labels) > 0 {
			jq += " | ."
		}
	}
	if len(added) > 0 && r.objects {
		jq += " | {" + strings.Join(added, ", ") + "} + ."
	} else if len(added) > 0 {
		jq += " | {" + strings.Join(added, ", ") + ", row: .}"
	}
	jq = strings.ReplaceAll(strings.ReplaceAll(" | "+jq, " | . | ", " | "), " | ..", " | .")
	mapping.Records = strings.TrimPrefix(jq, " | ")
	mapping.Key = strings.Join(keys, ", ")
	if len(keys) > 1 {
		mapping.Key = "[" + mapping.Key + `] | join("/")`
	}
}
