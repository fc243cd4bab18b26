package decode

import (
	"bytes"

	"github.com/syncline/syncline/internal/format/jq"
)

// WithColumns returns a decoder whose expressions read as $columns what listed
// gives for a device, which is nil for one that is not in the list. Listed must
// be safe for concurrent use.
func (d *Decoder) WithColumns(listed func(device string) map[string]string) *Decoder {
	with := *d
	with.listed = listed
	return &with
}

func (d *Decoder) columnsJSON(device string) []byte {
	object := []byte("{")
	if d.readsColumns && d.listed != nil {
		for name, value := range d.listed(device) {
			object = append(jq.AppendQuote(object, name), ':')
			object = append(jq.AppendQuote(object, value), ',')
		}
	}
	return append(bytes.TrimSuffix(object, []byte(",")), '}')
}

// isAlias reports whether a row's device is not in the list, but named after the
// one asked for, as by $columns.name. Its columns are then those of that one.
func (d *Decoder) isAlias(device string) bool {
	derived := d.readsColumns && d.listed != nil && (d.device.Uses("columns") || d.device.Uses("device"))
	return derived && d.listed(device) == nil
}
