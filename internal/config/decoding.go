package config

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/format/timetext"
)

// The formats of a response.
const (
	FormatJSON   = "json"
	FormatJSONP  = "jsonp"
	FormatNDJSON = "ndjson"
	FormatCSV    = "csv"
	FormatXML    = "xml"
)

// SeparatorSpaces is the separator of a table whose columns are lined up.
const SeparatorSpaces = "spaces"

// DefaultRecords takes the response for an array of rows.
const DefaultRecords = ".[]"

// Decoding says how a source's responses become readings. Its expressions can
// read $device, the device that was asked for, and $columns, what the device
// list says of it.
type Decoding struct {
	// jq that yields the rows of a response. CSV and NDJSON arrive
	// as an array of rows. The default is .[].
	Records string `yaml:"records"`
	// jq that gives a row's time.
	Time string `yaml:"time"`
	// jq that gives a row's device. The default is the device asked for.
	Device string `yaml:"device"`
	// jq that tells apart rows that share a device and a time.
	Key string `yaml:"key"`
	// jq that gives what is stored of a row. The default is all of it.
	Values string `yaml:"values"`
	// json, jsonp, ndjson, csv or xml. By default each response shows its own.
	Format string `yaml:"format"`
	// The names of the columns of CSV that has no header row.
	Columns []string `yaml:"columns"`
	// spaces, for a table whose columns are parted by spaces. Commas,
	// semicolons, tabs and bars are recognised without it.
	Separator string `yaml:"separator"`
	// How many rows under a table's header hold units or the like, and are skipped.
	UnitRows int `yaml:"unit_rows"`
	// The name of the file to read in a zip file of several, or a pattern such as data_*.csv.
	Unzip string `yaml:"unzip"`
	// The charset of responses, such as gbk. The default is UTF-8 for JSON
	// that is valid as such, then the one that a response names, or else UTF-8.
	Encoding string `yaml:"encoding"`
	// The zone of the platform's local times, as a name such as
	// Asia/Shanghai or an offset such as +08:00.
	Timezone string `yaml:"timezone"`
	// How rows write their time, where that is ambiguous: a
	// strftime pattern, or unix, unix_ms, unix_us, unix_ns or spreadsheet.
	RowTimeFormat string `yaml:"row_time_format"`
}

var columnsUse = regexp.MustCompile(`\$columns\b(?:\.([A-Za-z_]\w*)|\.?\[?"([^"\\]+)")?`)

// ListColumns returns the columns of the device list that the expressions name,
// as in $columns.site. With whole set, they may read any other as well.
func (d Decoding) ListColumns() (named []string, whole bool) {
	expressions := strings.Join([]string{d.Records, d.Time, d.Device, d.Key, d.Values}, "\n")
	for _, use := range columnsUse.FindAllStringSubmatch(expressions, -1) {
		if name := use[1] + use[2]; name == "" {
			whole = true
		} else if !slices.Contains(named, name) {
			named = append(named, name)
		}
	}
	return named, whole
}

// CompiledDecoding is a Decoding ready for use. What is optional may be nil.
type CompiledDecoding struct {
	Records, Time, Device, Key, Values *jq.Expr
	Encoding                           encoding.Encoding
	Times                              timetext.Parser
}

// Compile checks every key and fills in the defaults.
func (d Decoding) Compile() (c CompiledDecoding, err error) {
	if d.Time == "" {
		return c, At(errors.New("is missing: give the jq path to a row's time, such as .ts"), "time")
	}
	for _, e := range []struct {
		key, source string
		into        **jq.Expr
	}{
		{"records", cmp.Or(d.Records, DefaultRecords), &c.Records},
		{"time", d.Time, &c.Time},
		{"device", d.Device, &c.Device},
		{"key", d.Key, &c.Key},
		{"values", cmp.Or(d.Values, "."), &c.Values},
	} {
		*e.into, err = OptionalJQ(e.source, e.key, "device", "columns")
		if err != nil {
			return c, err
		}
	}
	if err := d.checkFormat(); err != nil {
		return c, err
	}
	if d.Encoding != "" {
		c.Encoding, err = htmlindex.Get(d.Encoding)
		if err != nil {
			return c, At(
				fmt.Errorf("unknown charset %q: use a name such as utf-8, gbk, shift_jis or windows-1252", d.Encoding),
				"encoding",
			)
		}
	}
	c.Times.Zone, err = timetext.LoadZone(d.Timezone)
	if err != nil {
		return c, At(err, "timezone")
	}
	c.Times.Format, err = timetext.ParseFormat(d.RowTimeFormat)
	if err == nil {
		err = c.Times.Format.CheckReadable()
	}
	return c, At(err, "row_time_format")
}

func (d Decoding) checkFormat() error {
	isTable := cmp.Or(d.Format, FormatCSV) == FormatCSV
	_, badPattern := path.Match(d.Unzip, "")
	switch {
	case !slices.Contains([]string{"", FormatJSON, FormatJSONP, FormatNDJSON, FormatCSV, FormatXML}, d.Format):
		return At(fmt.Errorf("%q is not one of json, jsonp, ndjson, csv and xml", d.Format), "format")
	case d.Columns != nil && (len(d.Columns) == 0 || !isTable):
		return At(errors.New("must list the columns of a csv response"), "columns")
	case d.Separator != "" && (d.Separator != SeparatorSpaces || !isTable):
		return At(
			errors.New("can only be spaces, for a csv response: the other separators are recognised"), "separator",
		)
	case d.UnitRows < 0, d.UnitRows > 0 && !isTable:
		return At(errors.New("must be a number of rows of a csv response"), "unit_rows")
	case badPattern != nil:
		return At(errors.New("must be a file's name, or a pattern such as data_*.csv"), "unzip")
	}
	return nil
}
