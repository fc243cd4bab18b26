package auth

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/syncline/syncline/internal/record"
)

// AnyCollection in a rule stands for every collection, present and future.
const AnyCollection = "*"

// A Grant is what a token allows. No grant reaches a system collection.
type Grant struct {
	// Name is unique among a node's tokens.
	Name string `json:"name"`
	// Admin allows every collection, and operating the node.
	Admin bool `json:"admin"`
	// Monitor allows reading the metrics.
	Monitor   bool      `json:"monitor,omitempty"`
	Rules     []Rule    `json:"allow,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	// ExpiresAt is zero for a token that lasts until it is revoked.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

// A Rule allows reading, writing or both of a collection's ids under a prefix.
type Rule struct {
	Collection string `json:"collection"`
	Read       bool   `json:"read"`
	Write      bool   `json:"write"`
	Prefix     string `json:"prefix,omitempty"`
}

// ParseRule reads COLLECTION:MODE[:PREFIX], where MODE is r, w or rw.
func ParseRule(text string) (Rule, error) {
	collection, rest, _ := strings.Cut(text, ":")
	mode, prefix, hasPrefix := strings.Cut(rest, ":")
	rule := Rule{Collection: collection, Prefix: prefix}
	switch strings.ToLower(mode) {
	case "r":
		rule.Read = true
	case "w":
		rule.Write = true
	case "rw":
		rule.Read, rule.Write = true, true
	default:
		return Rule{}, fmt.Errorf(
			"rule %q: write COLLECTION:MODE[:PREFIX] with the mode r, w or rw, as in readings:rw:gw-1/", text,
		)
	}
	if collection != AnyCollection {
		if err := record.CheckCollection(collection); err != nil {
			return Rule{}, fmt.Errorf("rule %q: %w", text, err)
		}
	}
	// An unset shell variable must not widen a rule to the whole collection.
	if hasPrefix && prefix == "" {
		return Rule{}, fmt.Errorf("rule %q: the prefix is empty; drop the last colon to allow every id", text)
	}
	if !utf8.ValidString(prefix) {
		return Rule{}, fmt.Errorf("rule %q: the prefix is not UTF-8", text)
	}
	return rule, nil
}

// String spells the rule as ParseRule reads it.
func (r Rule) String() string {
	text := r.Collection + ":"
	if r.Read {
		text += "r"
	}
	if r.Write {
		text += "w"
	}
	if r.Prefix != "" {
		text += ":" + r.Prefix
	}
	return text
}

// Readable returns the ids of a collection that the grant may read.
func (g Grant) Readable(collection string) Scope {
	return g.scope(collection, func(r Rule) bool { return r.Read })
}

// Writable returns the ids of a collection that the grant may write.
func (g Grant) Writable(collection string) Scope {
	return g.scope(collection, func(r Rule) bool { return r.Write })
}

func (g Grant) scope(collection string, allows func(Rule) bool) Scope {
	if record.CheckCollection(collection) != nil {
		return nil
	}
	if g.Admin {
		return Everything()
	}
	var prefixes []string
	for _, r := range g.Rules {
		if allows(r) && (r.Collection == collection || r.Collection == AnyCollection) {
			prefixes = append(prefixes, r.Prefix)
		}
	}
	return NewScope(prefixes...)
}
