package decode

import (
	"fmt"
	"strings"

	"github.com/syncline/syncline/internal/format/jq"
)

// A shape sums up the rows that records has given.
type shape struct {
	rows, readings int
	// misfit is the first value that is not of a row's kind, or nil.
	misfit []byte
}

func (d *Decoder) note(s *shape, row *mapped) {
	s.rows++
	if row.rejected == nil {
		s.readings++
	} else if s.misfit == nil && !d.couldBeRow(row.rejected.Row) {
		s.misfit = row.rejected.Row
	}
}

// checkShape tells a response that holds no readings from one that records no
// longer fits. It is given the error of records, if that failed.
func (d *Decoder) checkShape(doc []byte, seen shape, failure error) error {
	if failure == nil && seen.readings > 0 {
		return nil
	}
	name, object := d.records.Absent(doc)
	switch {
	case object != nil && (failure != nil || seen.rows == 0 && hasRows(object, 0)):
		return fmt.Errorf("records: the response has no %s where %s looks for it, only %s%s",
			jq.Field(name), d.records, Excerpt(object), adviceOnEmpty(object))
	case failure != nil && strings.Contains(failure.Error(), "null"):
		return fmt.Errorf("records: %w; the response starts %s%s", failure, Excerpt(doc), adviceOnEmpty(doc))
	case failure != nil:
		return fmt.Errorf("records: %w; the response starts %s", failure, Excerpt(doc))
	case seen.misfit != nil:
		return fmt.Errorf(
			"records: %s gives %s, not a row: it should give the rows one by one, as .data[] does; the response starts %s",
			d.records,
			jq.KindOf(seen.misfit),
			Excerpt(doc),
		)
	}
	return nil
}

func adviceOnEmpty(value []byte) string {
	if hasRows(value, 0) {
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

// hasRows reports whether there is a list of objects or arrays in value.
func hasRows(value []byte, depth int) bool {
	const deepest = 8
	for element := range jq.Elements(value) {
		if kind := jq.KindOf(element); kind == jq.Object || kind == jq.Array {
			return true
		}
	}
	for _, member := range jq.Members(value) {
		if depth < deepest && hasRows(member, depth+1) {
			return true
		}
	}
	return false
}
