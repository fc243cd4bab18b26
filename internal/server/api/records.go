package api

import (
	"net/http"
	"strings"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/store"
)

func (s *Server) listRecords(w http.ResponseWriter, r *rest.Request) error {
	query, err := parseQuery(r, "prefix", "from", "to", "after", "limit", "include")
	if err != nil {
		return err
	}
	page, err := newPage(r)
	if err != nil {
		return err
	}
	last := query.Get("after")
	ids := store.Range{Prefix: query.Get("prefix"), From: query.Get("from"), To: query.Get("to")}.After(last)
	err = s.store.View(r.Context(), r.Collection, func(snap *store.Snapshot) error {
		for entry, err := range inScope(r.Scope, ids, snap.Scan) {
			if err != nil {
				return err
			}
			if !entry.Live() {
				continue
			}
			if !page.add(entry) {
				break
			}
			last = entry.ID
		}
		return nil
	})
	if err != nil {
		return err
	}
	return page.send(w, last, false)
}

// recordID takes the id from the path or, if that has none, from the query.
func recordID(r *rest.Request) (string, error) {
	query, err := parseQuery(r, "id")
	if err != nil {
		return "", err
	}
	id := r.PathValue("id")
	if query.Has("id") && id != "" {
		return "", rest.BadRequest("give the id in the path or in the query, not in both")
	}
	id += query.Get("id")
	return id, checkID(r, id)
}

func (s *Server) getRecord(w http.ResponseWriter, r *rest.Request) error {
	id, err := recordID(r)
	if err != nil {
		return err
	}
	entry, err := s.store.Get(r.Context(), r.Collection, id)
	switch {
	case err != nil:
		return err
	case !entry.Exists():
		return rest.Errorf(http.StatusNotFound, "collection %q has no record %q", r.Collection, id)
	case !entry.Live():
		return rest.Errorf(http.StatusNotFound, "record %q was deleted", id)
	}
	if err := checkIfMatch(r, entry); err != nil {
		return err
	}
	setETag(w, entry.Data())
	if matches(r.Header.Values("If-None-Match"), entry) {
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	return sendJSON(w, http.StatusOK, entry.Data())
}

func (s *Server) putRecord(w http.ResponseWriter, r *rest.Request) error {
	id, err := recordID(r)
	if err != nil {
		return err
	}
	body, err := r.ReadBody()
	if err != nil {
		return err
	}
	data, err := record.ParseData(body)
	if err != nil {
		return &store.RecordError{ID: id, Err: err}
	}
	before, after, err := s.writeRecord(r, store.Change{ID: id, Data: data})
	if err != nil {
		return err
	}
	setETag(w, data)
	if before.Live() {
		return sendEntry(w, r, http.StatusOK, after)
	}
	return sendEntry(w, r, http.StatusCreated, after)
}

func (s *Server) deleteRecord(w http.ResponseWriter, r *rest.Request) error {
	id, err := recordID(r)
	if err != nil {
		return err
	}
	_, _, err = s.writeRecord(r, store.Change{ID: id})
	return rest.Answer(w, http.StatusNoContent, nil, err)
}

// writeRecord applies the change if the request's preconditions hold.
func (s *Server) writeRecord(r *rest.Request, change store.Change) (before, after store.Entry, err error) {
	err = s.store.Update(r.Context(), r.Collection, func(tx *store.Tx) error {
		before, err = store.One(tx.Get(change.ID))
		if err != nil {
			return err
		}
		if err := checkIfMatch(r, before); err != nil {
			return err
		}
		if matches(r.Header.Values("If-None-Match"), before) {
			return rest.Errorf(http.StatusPreconditionFailed, "record %q exists and matches If-None-Match", change.ID)
		}
		if _, err := tx.Write(change); err != nil {
			return err
		}
		after, err = store.One(tx.Get(change.ID))
		return err
	})
	return before, after, err
}

func sendEntry(w http.ResponseWriter, r *rest.Request, status int, entry store.Entry) error {
	return sendJSON(w, status, append(entryFormat{records: recordsURL(r)}.appendEntry(nil, entry), '\n'))
}

func setETag(w http.ResponseWriter, data record.Data) {
	w.Header().Set("ETag", `"`+data.Fingerprint()+`"`)
}

func checkIfMatch(r *rest.Request, entry store.Entry) error {
	if tags := r.Header.Values("If-Match"); len(tags) > 0 && !matches(tags, entry) {
		return rest.Errorf(http.StatusPreconditionFailed, "record %q does not match If-Match; get it again", entry.ID)
	}
	return nil
}

// matches takes weak tags too: a proxy that compresses weakens the tag, but it
// still names the same data.
func matches(headers []string, entry store.Entry) bool {
	if !entry.Live() || len(headers) == 0 {
		return false
	}
	fingerprint := entry.Data().Fingerprint()
	for tag := range strings.SplitSeq(strings.Join(headers, ","), ",") {
		tag = strings.Trim(tag, " \tW/\"")
		if tag == "*" || tag == fingerprint {
			return true
		}
	}
	return false
}
