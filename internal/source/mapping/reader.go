package mapping

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/source/decode"
)

// A Row is a reading under the present mapping, with what the former ones make of the same row.
type Row struct {
	reading.Reading
	Aliases []Alias
}

// An Alias is a row's reading under a former mapping.
type Alias struct {
	reading.Reading
	Prefix string
	// Through names the mapping; see Ledger.Find.
	Through int64
}

// A Reader reads rows under all of a source's mappings. It is safe for concurrent use.
type Reader struct {
	decoding config.Decoding
	present  *decode.Decoder
	formers  []formerDecoder
}

type formerDecoder struct {
	*decode.Decoder
	prefix  string
	through int64
}

// NewReader takes the source's present keys, and gives its expressions each device's columns.
func NewReader(present config.Decoding, ledger *Ledger, columns func(string) map[string]string) (*Reader, error) {
	decoder, err := decode.New(present)
	if err != nil {
		return nil, err
	}
	r := &Reader{decoding: present, present: decoder.WithColumns(columns)}
	for _, f := range ledger.Formers {
		if f.Equals(ledger.Present) {
			continue
		}
		decoder, err := decode.New(f.Mapping.decoding())
		if err != nil {
			return nil, fmt.Errorf("a former mapping: %w", err)
		}
		r.formers = append(r.formers, formerDecoder{decoder.WithColumns(columns), f.Mapping.Prefix, f.Through})
	}
	return r, nil
}

// HasFormers reports whether rows may have aliases. It is false for a nil reader.
func (r *Reader) HasFormers() bool { return r != nil && len(r.formers) > 0 }

// Decoding returns the keys with which to fetch the batches for Read. Where there
// are former mappings, a reading's values are then its whole row, and its key is
// the device that was asked for.
func (r *Reader) Decoding() config.Decoding {
	d := r.decoding
	if r.HasFormers() {
		// The source's own key and values never run here, but the fields that they name decide how XML and CSV are parsed.
		d.Key, d.Values = fmt.Sprintf("first($device, (%s\n), (%s\n))", cmp.Or(d.Key, "."), cmp.Or(d.Values, ".")), ""
	}
	return d
}

// Read takes a batch that was fetched with Decoding.
func (r *Reader) Read(ctx context.Context, batch decode.Batch) (rows []Row, rejected []decode.Rejected) {
	rows, rejected = make([]Row, 0, len(batch.Readings)), slices.Clip(batch.Rejected)
	for _, fetched := range batch.Readings {
		if !r.HasFormers() {
			rows = append(rows, Row{Reading: fetched})
			continue
		}
		row, err := r.Row(ctx, fetched.Values, fetched.Key)
		if err != nil {
			owner := cmp.Or(fetched.Key, fetched.Device)
			rejected = append(rejected, decode.Rejected{Row: fetched.Values, Device: owner, Cause: err.Error()})
			continue
		}
		// Only the whole response can place a local time in an hour that repeats.
		for i := range row.Aliases {
			if row.Aliases[i].Time.Equal(row.Time) {
				row.Aliases[i].Time = fetched.Time
			}
		}
		row.Time = fetched.Time
		rows = append(rows, row)
	}
	return rows, rejected
}

// Row reads one row of a platform. A former mapping that cannot read it gives no alias.
func (r *Reader) Row(ctx context.Context, raw []byte, asked string) (Row, error) {
	present, err := r.present.Row(ctx, raw, asked)
	if err != nil {
		return Row{}, err
	}
	row := Row{Reading: present}
	for _, f := range r.formers {
		if former, err := f.Row(ctx, raw, asked); err == nil {
			former.Values = present.Values
			row.Aliases = append(row.Aliases, Alias{Reading: former, Prefix: f.prefix, Through: f.through})
		}
	}
	return row, ctx.Err()
}
