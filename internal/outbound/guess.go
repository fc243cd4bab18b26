package outbound

import (
	"regexp"
	"strings"
)

// A guess says, for each part of a request, which values of unknown meaning count as secrets.
type guess struct {
	path, query, header func(value string) bool
}

var (
	// forErrors is the widest guess, since masking too much of an error costs little.
	forErrors = guess{path: isOpaque, query: isLong, header: isLong}
	// forDisplay leaves a request readable.
	forDisplay = guess{path: isOpaque, query: isOpaque, header: isOpaque}
	// forOtherHosts lets a platform that has moved repeat the ordinary parts of an address.
	forOtherHosts = guess{path: looksLikeKey, query: looksLikeKey, header: isLong}
)

func isLong(value string) bool { return len(value) >= minGuessed }

// isOpaque reports whether a value is more than a short word or number.
func isOpaque(value string) bool {
	return len(value) >= 16 || len(value) >= 8 && strings.ContainsAny(value, "0123456789")
}

// A key has at least minKey characters, of which minJumbled are outside words, numbers and times.
const minKey, minJumbled = 8, 7

var (
	alphanumeric = regexp.MustCompile(`[A-Za-z0-9]+`)
	legible      = regexp.MustCompile(`^(` + strings.Join([]string{
		`[A-Z]{1,15}|[A-Za-z]{1,5}`,                           // an abbreviation
		`[A-Za-z][a-z]{2,14}([A-Z][a-z]{2,14})*([A-Z][a-z])?`, // a word, or several in camel case
		`\d{1,15}`,             // a number
		`\d{1,4}[a-z]{1,4}`,    // a quantity
		`\d{1,8}(T\d{2,6})?Z?`, // a time, or a part of one
	}, "|") + `)$`)
)

// looksLikeKey reports whether a value, or an item of a list, is not made of words, numbers and times.
func looksLikeKey(value string) bool {
	for item := range strings.SplitSeq(value, ",") {
		jumbled := 0
		for _, run := range alphanumeric.FindAllString(item, -1) {
			if !legible.MatchString(run) {
				jumbled += len(run)
			}
		}
		if jumbled >= minJumbled && len(item) >= minKey {
			return true
		}
	}
	return false
}
