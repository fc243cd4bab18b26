package api

import (
	"iter"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/store"
)

// parseQuery refuses what it would otherwise ignore: a misspelt filter must not
// pass for no filter.
func parseQuery(r *rest.Request, known ...string) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, rest.BadRequest("the query is not percent-encoded: %v", err)
	}
	for name, values := range query {
		switch {
		case !slices.Contains(known, name):
			return nil, rest.BadRequest("unknown parameter %.80q; this route takes %s",
				name, strings.Join(known, ", "))
		case len(values) > 1:
			return nil, rest.BadRequest("parameter %s is given more than once", name)
		case !utf8.ValidString(values[0]):
			return nil, rest.BadRequest("parameter %s is not UTF-8 text", name)
		}
	}
	return query, nil
}

// inScope yields what scan finds in the part of ids that is in scope, in byte order.
func inScope(
	scope auth.Scope, ids store.Range, scan func(store.Range) iter.Seq2[store.Entry, error],
) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		for _, prefix := range scope.Within(ids.Prefix) {
			for entry, err := range scan(store.Range{Prefix: prefix, From: ids.From, To: ids.To}) {
				if !yield(entry, err) || err != nil {
					return
				}
			}
		}
	}
}
