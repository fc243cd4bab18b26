package draft

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/source/decode"
)

// The search tries this many of a zip file's files, and this many rows of units.
const maxFiles, maxUnitRows = 8, 3

// An answer is the response that a draft is made from.
type answer struct {
	body        []byte
	contentType string
}

func (a answer) parse(mapping config.Decoding) (doc []byte, format string, err error) {
	decoder, err := decode.New(mapping)
	if err != nil {
		return nil, "", err
	}
	return decoder.Parse(a.body, a.contentType)
}

// readResponse finds the mapping, and returns the response as that parses it.
// Of a zip file it takes the largest file with readings.
func (d *drafter) readResponse(ctx context.Context, a answer) ([]byte, error) {
	doc, err := d.readFile(ctx, a)
	several, isZip := errors.AsType[*decode.SeveralFilesError](err)
	if !isZip {
		return doc, err
	}
	for _, name := range several.Names[:min(len(several.Names), maxFiles)] {
		// A name's digits are often dates, which change.
		for _, pattern := range []string{longDigits.ReplaceAllString(name, "*"), name} {
			trial := *d
			trial.mapping.Unzip = pattern
			doc, err = trial.readFile(ctx, a)
			if err == nil {
				*d = trial
				d.doubt("The zip file holds %d files, of which only %q is read.", len(several.Names), name)
				return doc, nil
			}
		}
	}
	return nil, fmt.Errorf("found no rows with a time in the zip file's %.300s", fmt.Sprintf("%q", several.Names))
}

var longDigits = regexp.MustCompile(`\d{4,}`)

// readFile tries spaces where the usual separators give no table of readings.
func (d *drafter) readFile(ctx context.Context, a answer) ([]byte, error) {
	usual, spaced := *d, *d
	spaced.mapping.Separator = config.SeparatorSpaces
	doc, err := usual.readAs(ctx, a)
	if usual.mapping.Format == config.FormatCSV && (err != nil || width(doc) == 1) {
		if table, err := spaced.readAs(ctx, a); err == nil && width(table) > 1 {
			*d = spaced
			return table, nil
		}
	}
	if err == nil {
		*d = usual
	}
	return doc, err
}

// width returns the most columns that a row of a table has.
func width(table []byte) (most int) {
	for row := range jq.Elements(table) {
		names, _ := membersOf([][]byte{row})
		most = max(most, len(names))
	}
	return most
}

func (d *drafter) readAs(ctx context.Context, a answer) (doc []byte, err error) {
	doc, d.mapping.Format, err = a.parse(d.mapping)
	if err != nil {
		return nil, err
	}
	if d.mapping.Format == config.FormatCSV {
		doc = d.skipUnits(a, d.skipBanner(a, doc))
	}
	if err := d.guessMapping(ctx, a, doc); err != nil {
		return nil, fmt.Errorf("%w, which starts %s: try a URL that gives a few readings, "+
			"or write records and time by hand", err, decode.Excerpt(startOf(a, doc)))
	}
	doc, _, err = a.parse(d.mapping)
	if err != nil {
		return nil, err
	}
	return doc, d.try(ctx, doc)
}

// startOf returns the body if that is text, or else what it was unpacked to.
func startOf(a answer, doc []byte) []byte {
	if slices.Contains(a.body[:min(len(a.body), 16)], 0) {
		return doc
	}
	return a.body
}

// skipBanner finds the header of a Campbell logger's file, whose first line can be
// as wide as the table. The header is the line that names the time.
func (d *drafter) skipBanner(a answer, table []byte) []byte {
	if !bytes.HasPrefix(table, []byte(`[{"TOA5":`)) {
		return table
	}
	named := d.mapping
	named.Time = ".TIMESTAMP"
	below, _, err := a.parse(named)
	if err != nil {
		return table
	}
	d.mapping = named
	return below
}

// skipUnits raises unit_rows for as long as that takes a row off the table.
func (d *drafter) skipUnits(a answer, table []byte) []byte {
	for d.mapping.UnitRows < maxUnitRows {
		more := d.mapping
		more.UnitRows++
		shorter, _, err := a.parse(more)
		if err != nil || len(shorter) == len(table) || string(shorter) == "[]" {
			break
		}
		d.mapping, table = more, shorter
	}
	return table
}

// try reads the document as the poller would.
func (d *drafter) try(ctx context.Context, doc []byte) error {
	decoder, err := decode.New(d.mapping)
	if err != nil {
		return err
	}
	batch, err := decoder.Rows(ctx, doc, "", time.Time{})
	if err != nil {
		return err
	}
	d.Readings = batch.Readings
	d.mapping.Values = strings.ReplaceAll(d.mapping.Values, undecidedSign, blank)
	if len(batch.Rejected) == 0 {
		return nil
	}
	first := batch.Rejected[0]
	switch _, err := decoder.Row(ctx, first.Row, ""); {
	case errors.Is(err, timetext.ErrNoZone):
		d.mapping.Timezone = blank
		d.Left = append(d.Left, "Fill in timezone. "+first.Cause)
	case errors.Is(err, timetext.ErrAmbiguous) && len(batch.Readings) == 0:
		d.mapping.RowTimeFormat = blank
		d.Left = append(d.Left, "Fill in row_time_format. "+first.Cause)
	default:
		d.doubt("%d of %d rows would be set aside; the first because of %s",
			len(batch.Rejected), batch.Len(), first.Cause)
	}
	return nil
}
