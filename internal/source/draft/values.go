package draft

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/format/numtext"
)

// undecidedSign stands for a decimal sign while the draft is tried, and then becomes a blank.
const undecidedSign = `("." // "` + blank + `")`

var (
	// labelName matches the names of ids, codes and flags, whose digits are no quantity.
	labelName = regexp.MustCompile(`(?i:(\b|_)(id|code|no|nr|sn|ref|zip|qa|qc|name|version)|` +
		`(number|serial|phone|imei|flag|grade|status|symbol|quality|station|site|device)s?)(_\d+)?"?$|` +
		`[a-z](I[dD]|Code|No|Name)"?$`)
	paddedOrLong = regexp.MustCompile(`^0\d+$|^\d{15,}$`)
	// marker and sentinel match what platforms write for no value: MM or ***, and -9999.
	marker   = regexp.MustCompile(`^\D{1,4}$`)
	sentinel = regexp.MustCompile(`^-9{3,}(\.[09]+)?$`)
	inList   = regexp.MustCompile(`\w\[0\]|"\[0\]`)
)

// A column is a field whose texts are numbers.
type column struct {
	*field
	numbers int
	missing []string // jq
	// point and comma say that some number can have only that decimal sign.
	point, comma bool
	// eitherWithPoint and eitherWithComma say that some number, as 1.234 or 1,234, can have either sign.
	eitherWithPoint, eitherWithComma bool
}

// mayBeQuantity goes by a field's name and place. Of a list within a row only
// the first element is a field.
func mayBeQuantity(f *field) bool {
	return f.quoted && !inList.MatchString(strings.TrimPrefix(f.path, ".row")) && !labelName.MatchString(f.path)
}

func isQuantity(text string) bool {
	number, _ := numtext.Comma.Read(text) // only the zero Decimal fails
	return number != ""
}

// columnOf returns nil for a field of ids or words.
func columnOf(f *field) *column {
	c := &column{field: f}
	missing := map[string]bool{}
	for _, text := range f.texts {
		text = strings.TrimSpace(text)
		point, _ := numtext.Point.Read(text) // only the zero Decimal fails
		comma, _ := numtext.Comma.Read(text)
		switch {
		case numtext.IsMissing(text):
		case sentinel.MatchString(text):
			missing[text] = true
			c.numbers++
		case paddedOrLong.MatchString(text):
			return nil
		case point != "" || comma != "":
			c.add(text, point, comma)
		case marker.MatchString(text):
			missing[string(jq.Quote(text))] = true
		default:
			return nil
		}
	}
	const mostMissing = 2
	if len(missing) > mostMissing {
		return nil
	}
	c.missing = slices.Sorted(maps.Keys(missing))
	return c
}

// add takes a number with its meanings under each sign.
func (c *column) add(text, point, comma string) {
	c.numbers++
	hasComma := strings.Contains(text, ",")
	switch {
	case point == "":
		c.comma = true
	case comma == "", point == comma && strings.Contains(text, "."):
		c.point = true
	case point != comma && hasComma:
		c.eitherWithComma = true
	case point != comma:
		c.eitherWithPoint = true
	}
}

// sign returns jq for the decimal sign, or "" where number needs none. The
// flags say which signs the whole table shows.
func (c *column) sign(point, comma bool) string {
	if c.point || c.comma {
		point, comma = c.point, c.comma
	}
	switch {
	case c.comma && !c.point, c.eitherWithComma && comma && !point:
		return `","`
	case c.eitherWithComma && point && !comma:
		return `"."`
	case c.eitherWithComma, c.eitherWithPoint && comma && !point:
		return undecidedSign
	default:
		return ""
	}
}

// setValues has numbers that come as text stored as numbers.
func (d *drafter) setValues(fields []*field) {
	var columns []*column
	var point, comma bool
	var missing []string
	for _, f := range fields {
		if !mayBeQuantity(f) {
			continue
		}
		c := columnOf(f)
		if c == nil {
			if f.mostly(isQuantity) && !slices.ContainsFunc(f.texts, paddedOrLong.MatchString) {
				d.doubt("%s stays text, since not all of it is numbers.", f.path)
			}
			continue
		}
		columns, point, comma = append(columns, c), point || c.point, comma || c.comma
		if c.numbers > 0 {
			missing = append(missing, c.missing...)
		}
	}
	missing = slices.Compact(slices.Sorted(slices.Values(missing)))
	var signs []string
	paths := map[string][]string{}
	for _, c := range columns {
		// A column with no number yet counts if it has the others' mark for none.
		if c.numbers == 0 && (len(c.missing) != 1 || !slices.Contains(missing, c.missing[0])) {
			continue
		}
		sign := c.sign(point, comma)
		if paths[sign] == nil {
			signs = append(signs, sign)
		}
		paths[sign] = append(paths[sign], c.path)
	}
	var updates []string
	for _, sign := range signs {
		updates = append(updates, update(paths[sign], strings.Join(missing, ", "), sign))
	}
	d.mapping.Values = strings.Join(updates, " | ")
	if len(missing) > 0 {
		d.doubt("values takes %s for no number, and stores null.", strings.Join(missing, " and "))
	}
	if undecided := paths[undecidedSign]; undecided != nil {
		d.Left = append(d.Left, `Fill in the decimal sign in values, "," or ".". The numbers of `+
			strings.Join(undecided, ", ")+" can be read either way.")
	}
}

// update returns jq that makes numbers of what is at the paths.
func update(paths []string, missing, sign string) string {
	target := strings.Join(paths, ", ")
	if len(paths) > 1 {
		target = "(" + target + ")"
	}
	switch {
	case sign != "":
		return target + " |= number(" + cmp.Or(missing, "null") + "; " + sign + ")"
	case missing != "":
		return target + " |= number(" + missing + ")"
	default:
		return target + " |= number"
	}
}
