package api

import (
	"cmp"
	"errors"
	"iter"
	"net/http"
	"strconv"

	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/conflict"
)

type conflictPage struct {
	Conflicts []conflict.Conflict `json:"conflicts"`
	Cursor    string              `json:"cursor"`
	More      bool                `json:"more"`
}

func (s *Server) listConflicts(w http.ResponseWriter, r *rest.Request) error {
	query, err := parseQuery(r, "all", "prefix", "after", "limit")
	if err != nil {
		return err
	}
	limit, err := r.Limit(usualPage, maxPage)
	if err != nil {
		return err
	}
	all, err := strconv.ParseBool(cmp.Or(query.Get("all"), strconv.FormatBool(query.Has("all"))))
	if err != nil {
		return rest.BadRequest("all must be true or false")
	}
	page := conflictPage{Conflicts: []conflict.Conflict{}, Cursor: query.Get("after")}
	err = s.store.View(r.Context(), r.Collection, func(snap *store.Snapshot) error {
		scan := func(ids store.Range) iter.Seq2[store.Entry, error] { return conflict.Scan(snap, ids, all) }
		return page.fill(inScope(r.Scope, store.Range{Prefix: query.Get("prefix")}.After(page.Cursor), scan), limit)
	})
	return rest.Answer(w, http.StatusOK, page, err)
}

func (p *conflictPage) fill(entries iter.Seq2[store.Entry, error], limit int) error {
	size := 0
	for entry, err := range entries {
		p.More = len(p.Conflicts) == limit || size >= maxPageBytes
		if err != nil || p.More {
			return err
		}
		c := conflict.Of(entry)
		for _, version := range c.Versions {
			size += len(version.Data)
		}
		p.Conflicts, p.Cursor = append(p.Conflicts, c), c.ID
	}
	return nil
}

func (s *Server) resolve(w http.ResponseWriter, r *rest.Request) error {
	var choice conflict.Choice
	if err := r.ReadJSON(&choice); err != nil {
		return err
	}
	// Nobody may dismiss versions that they could not have seen.
	r.Scope = r.Scope.Intersect(r.Grant.Readable(r.Collection))
	if err := checkID(r, choice.ID); err != nil {
		return err
	}
	switch _, entry, err := conflict.Resolve(r.Context(), s.store, r.Collection, choice); {
	case errors.Is(err, conflict.ErrNoRecord):
		return rest.Errorf(http.StatusNotFound, "%v", err)
	case errors.Is(err, conflict.ErrChanged):
		return rest.Errorf(http.StatusConflict, "%v", err)
	case errors.Is(err, conflict.ErrBadChoice):
		return rest.BadRequest("%v", err)
	case err != nil:
		return err
	default:
		return sendEntry(w, r, http.StatusOK, entry)
	}
}
