package decode

import (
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
			object = jq.AppendMember(object, name, jq.Quote(value))
		}
	}
	return append(object, '}')
}

// isDerived reports whether a row's device is not in the list, but named after the
// device asked for, as by $columns.name. It then has that device's columns.
func (d *Decoder) isDerived(device string) bool {
	derived := d.readsColumns && d.listed != nil && (d.device.Uses("columns") || d.device.Uses("device"))
	return derived && d.listed(device) == nil
}
