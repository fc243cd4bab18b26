// Package decode turns a platform's response into readings. Every format first
// becomes one JSON document, on which all of a source's expressions run. The
// readings of a large response never stand in memory together (large.go).
package decode

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	"golang.org/x/text/encoding"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/csv"
	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/format/timetext"
)

// Decoder reads one source's responses. It is safe for concurrent use.
type Decoder struct {
	format   string            // or "" to go by the response
	encoding encoding.Encoding // or nil to go by the response
	unzip    string
	limit    int64 // max_response, or zero for its default
	table    csv.Options
	stored   []string // fields that values names
	required string   // the column without which CSV is not what was asked for
	lists    xmlLists
	sizes    sizes

	records, time, values *jq.Expr
	device, key           *jq.Expr // optional
	outer, unfiltered     *jq.Expr // optional views of records
	times                 timetext.Parser

	readsColumns bool
	listed       func(device string) map[string]string // optional
}

// New returns a decoder, or an error that names the key at fault.
func New(cfg config.Decoding) (*Decoder, error) {
	compiled, err := cfg.Compile()
	if err != nil {
		return nil, fmt.Errorf("decode: %w", err)
	}
	d := &Decoder{
		format: cfg.Format, encoding: compiled.Encoding, unzip: cfg.Unzip, sizes: usualSizes,
		records: compiled.Records, time: compiled.Time, values: compiled.Values,
		device: compiled.Device, key: compiled.Key, times: compiled.Times,
		outer: compiled.Records.Outer(), unfiltered: compiled.Records.Unfiltered(),
		lists: listsIn(cfg.Records, cfg.Time, cfg.Device, cfg.Key, cfg.Values),
	}
	named, whole := cfg.ListColumns()
	d.readsColumns = whole || named != nil
	d.stored = fieldsIn(cfg.Values)
	d.table = csv.Options{
		Expect: fieldsIn(cfg.Time, cfg.Device, cfg.Key, cfg.Values, cfg.Records),
		Header: cfg.Columns, Spaces: cfg.Separator == config.SeparatorSpaces, UnitRows: cfg.UnitRows,
	}
	if cmp.Or(cfg.Records, config.DefaultRecords) == config.DefaultRecords {
		d.required = d.time.FirstField()
	}
	return d, nil
}

var listColumn = regexp.MustCompile(`\$columns\.(\w+|\[?"[^"]+")`)

var jqFields = regexp.MustCompile(`\.([A-Za-z_]\w*)|\.\[?"([^"]+)"|[{,]\s*(?:([A-Za-z_]\w*)|"([^"]+)")\s*(:?)`)

// fieldsIn lists the names that expressions read, as .name or as {name}.
func fieldsIn(expressions ...string) (names []string) {
	for _, source := range expressions {
		for _, m := range jqFields.FindAllStringSubmatch(listColumn.ReplaceAllString(source, "null"), -1) {
			if name := m[1] + m[2] + m[3] + m[4]; m[5] == "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// Zone returns the source's time zone, or nil.
func (d *Decoder) Zone() *time.Location { return d.times.Zone }
