package decode

import (
	"fmt"
	"strings"

	"github.com/syncline/syncline/internal/format/jq"
)

// checkShape tells a response that holds no readings from one that records no
// longer fits. It is given the error of records, if that failed.
func (d *Decoder) checkShape(doc []byte, batch Batch, failure error) error {
	if failure == nil && len(batch.Readings) > 0 {
		return nil
	}
	name, object := d.records.Absent(doc)
	switch {
	case object != nil && (failure != nil || batch.Len() == 0 && holdsRows(object, 0)):
		return fmt.Errorf("records: the response has no %s where %s looks for it, only %s%s",
			jq.Field(name), d.records, Excerpt(object), adviceOnEmpty(object))
	case failure != nil && strings.Contains(failure.Error(), "null"):
		return fmt.Errorf("records: %w; the response starts %s%s", failure, Excerpt(doc), adviceOnEmpty(doc))
	case failure != nil:
		return fmt.Errorf("records: %w; the response starts %s", failure, Excerpt(doc))
	}
	for _, rejected := range batch.Rejected {
		if !d.couldBeRow(rejected.Row) {
			return fmt.Errorf("records: %s gives %s, not a row: it should give the rows one by one, as .data[] does; the response starts %s",
				d.records, jq.KindOf(rejected.Row), Excerpt(doc))
		}
	}
	return nil
}

func adviceOnEmpty(value []byte) string {
	if holdsRows(value, 0) {
		return ""
	}
	return ". If this is how the platform says that there is no data, write []? for [] in records"
}

// couldBeRow reports whether a value is of the kind that time reads.
func (d *Decoder) couldBeRow(value []byte) bool {
	switch jq.KindOf(value) {
	case jq.Object:
		return true
	case jq.Array:
		return d.time.FirstField() == ""
	default:
		return false
	}
}

// holdsRows reports whether there is a list of objects or arrays in value.
func holdsRows(value []byte, depth int) bool {
	const deepest = 8
	for element := range jq.Elements(value) {
		if kind := jq.KindOf(element); kind == jq.Object || kind == jq.Array {
			return true
		}
	}
	for _, member := range jq.Members(value) {
		if depth < deepest && holdsRows(member, depth+1) {
			return true
		}
	}
	return false
}
