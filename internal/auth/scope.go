package auth

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A Scope is a set of record ids, given by their prefixes, which compare as
// bytes. The prefixes are sorted and none starts with another, so equal sets
// have equal scopes. The nil scope holds no id.
type Scope []string

// Everything returns the scope that holds every id.
func Everything() Scope { return Scope{""} }

// NewScope returns the scope of the ids that start with any of the prefixes.
func NewScope(prefixes ...string) Scope {
	var s Scope
	for _, p := range slices.Sorted(slices.Values(prefixes)) {
		if len(s) == 0 || !strings.HasPrefix(p, s[len(s)-1]) {
			s = append(s, p)
		}
	}
	return s
}

// Empty reports whether the scope holds no id.
func (s Scope) Empty() bool { return len(s) == 0 }

// Contains reports whether id is in the scope.
func (s Scope) Contains(id string) bool {
	return slices.ContainsFunc(s, func(p string) bool { return strings.HasPrefix(id, p) })
}

// Covers reports whether every id of other is in s.
func (s Scope) Covers(other Scope) bool {
	return !slices.ContainsFunc(other, func(p string) bool { return !s.Contains(p) })
}

// Intersect returns the ids that are in both scopes.
func (s Scope) Intersect(other Scope) Scope {
	both := slices.Concat(s, other)
	return NewScope(slices.DeleteFunc(both, func(p string) bool {
		return !s.Contains(p) || !other.Contains(p)
	})...)
}

// Within returns the ids of s that start with prefix.
func (s Scope) Within(prefix string) Scope { return s.Intersect(Scope{prefix}) }

// CommonPrefix returns the longest text that every id in the scope starts with.
func (s Scope) CommonPrefix() string {
	if s.Empty() {
		return ""
	}
	common := s[0]
	for !strings.HasPrefix(s[len(s)-1], common) {
		_, size := utf8.DecodeLastRuneInString(common)
		common = common[:len(common)-size]
	}
	return common
}
