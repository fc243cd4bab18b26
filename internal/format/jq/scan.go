package jq

import (
	"bytes"
	"iter"
)

// The functions here step through JSON that is known to be valid, without
// parsing it. On anything else they end, and never read out of bounds.

// Members yields the name and the value of each member of an object, in their
// written order. It yields nothing for another kind of value.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for name, value, end := nextMember(object, 0); value != nil && yield(name, value); {
			name, value, end = nextMember(object, end)
		}
	}
}

// nextMember returns the member that follows the brace or the comma at i, and
// where it ends. After the last one the value is nil.
func nextMember(object []byte, i int) (name, value []byte, end int) {
	i = skipPunctuation(object, i)
	if i >= len(object) || object[0] != '{' || object[i] != '"' {
		return nil, nil, i
	}
	nameEnd, escaped := skipString(object, i)
	start := skipPunctuation(object, nameEnd)
	if start >= len(object) {
		return nil, nil, start
	}
	name = object[i+1 : nameEnd-1]
	if escaped {
		name = unquote(object[i:nameEnd])
	}
	end = skipValue(object, start)
	return name, object[start:end:end], end
}

// Elements yields each element of an array. It yields nothing for another
// kind of value.
func Elements(array []byte) iter.Seq[[]byte] {
	return func(yield func(element []byte) bool) {
		if KindOf(array) != Array {
			return
		}
		for i := skipSpace(array, 1); i < len(array) && array[i] != ']'; {
			end := skipValue(array, i)
			if !yield(array[i:end:end]) {
				return
			}
			i = skipPunctuation(array, end)
		}
	}
}

// Member returns the value of an object's member, or nil. Of members that
// share a name the last one counts, as in jq.
func Member(object []byte, name string) []byte {
	var found []byte
	for candidate, value, end := nextMember(object, 0); value != nil; candidate, value, end = nextMember(object, end) {
		if string(candidate) != name {
			continue
		}
		// Searching the rest for the name costs far less than stepping through it.
		if rest := object[end:]; found == nil && bytes.IndexByte(rest, '\\') < 0 && !bytes.Contains(rest, candidate) {
			return value
		}
		found = value
	}
	return found
}

func skipSpace(b []byte, i int) int {
	for i < len(b) && b[i] <= ' ' {
		i++
	}
	return i
}

// skipPunctuation passes one comma, colon or closing bracket and the space
// around it.
func skipPunctuation(b []byte, i int) int { return skipSpace(b, skipSpace(b, i)+1) }

func skipString(b []byte, i int) (end int, escaped bool) {
	for i++; i < len(b); i++ {
		switch b[i] {
		case '"':
			return i + 1, escaped
		case '\\':
			i++
			escaped = true
		}
	}
	return len(b), escaped
}

func skipValue(b []byte, i int) int {
	switch b[i] {
	case '"':
		end, _ := skipString(b, i)
		return end
	case '{', '[':
		return skipContainer(b, i)
	}
	for i++; i < len(b) && b[i] > ' ' && b[i] != ',' && b[i] != '}' && b[i] != ']'; {
		i++
	}
	return i
}

func skipContainer(b []byte, i int) int {
	for depth := 0; i < len(b); {
		switch b[i] {
		case '"':
			i, _ = skipString(b, i)
			continue
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
		i++
	}
	return len(b)
}
