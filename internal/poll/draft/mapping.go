package draft

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/expr"
)

var (
	errNoRows  = errors.New("found no rows with a time in the response")
	errSampled = errors.New("enough rows")
)

// guessMapping fills in records, time, device and key.
// It has the response parsed again once records is known, which decides the lists in XML.
func guessMapping(ctx context.Context, doc []byte, mapping *config.Decoding, parse func() ([]byte, error)) error {
	found := findRows([][]byte{doc}, 0)
	if found == nil {
		found = findOneRow(doc, mapping.Format == config.FormatXML)
	}
	found.writeInto(mapping)
	records, err := expr.Compile(mapping.Records)
	if err != nil {
		return err
	}
	if doc, err = parse(); err != nil {
		return err
	}
	var rows [][]byte
	err = records.Each(ctx, doc, func(row []byte) error {
		if rows = append(rows, row); len(rows) == maxSample {
			return errSampled
		}
		return nil
	})
	fields := fieldsOf(rows)
	when := best(fields, timeScore)
	if when == nil {
		if err != nil && !errors.Is(err, errSampled) {
			return fmt.Errorf("%w: %w", errNoRows, err)
		}
		return errNoRows
	}
	mapping.Time = when.path
	joinClock(when, fields, mapping)

	take := func(path string) *field {
		i := slices.IndexFunc(fields, func(f *field) bool { return f.path == path })
		if i < 0 {
			return &field{texts: make([]string, len(rows))}
		}
		taken := fields[i]
		fields = slices.Delete(fields, i, i+1)
		return taken
	}
	take(when.path)
	if device := best(fields, deviceScore); mapping.Device == "" && device != nil {
		mapping.Device = device.path
	}
	instant := together(take(mapping.Device), when)
	if key := keyFor(instant, fields); mapping.Key == "" && key != nil {
		mapping.Key = key.path
	}
	return nil
}

// deviceScore passes over a bare id that differs in every row, which is the row's own.
func deviceScore(f *field) int {
	score := naming(deviceHints)(f)
	if score <= 3 && len(f.texts) > 1 && f.distinct() == len(f.texts) {
		return 0
	}
	return score
}

// joinClock adds the time of day, where that has a column apart from the date.
func joinClock(date *field, fields []*field, mapping *config.Decoding) {
	for _, f := range fields {
		if len(date.texts[0]) <= len("2026-01-02") && strings.Contains(f.texts[0], ":") && looksLikeTime("2026-01-02 "+f.texts[0]) && weigh(f.path, timeHints) > 0 {
			mapping.Time = date.path + ` + " " + ` + f.path
			date.texts = together(date, f).texts
			return
		}
	}
}

// keyFor returns a field that tells apart the rows of an instant, or nil if they
// need none or only their values do.
func keyFor(instant *field, fields []*field) *field {
	return best(fields, func(f *field) int {
		if together(instant, f).distinct() == instant.distinct() {
			return 0
		}
		return naming(keyHints)(f)
	})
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
		if jq += s.jq; s.entries {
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
	if mapping.Key = strings.Join(keys, ", "); len(keys) > 1 {
		mapping.Key = "[" + mapping.Key + `] | join("/")`
	}
}
