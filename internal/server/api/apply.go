package api

import (
	"net/http"
	"strings"

	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/store"
)

// applied is the answer to a batch that went in.
type applied struct {
	Written   int `json:"written"`
	Unchanged int `json:"unchanged"`
}

func (s *Server) putLog(w http.ResponseWriter, r *rest.Request) error {
	body, err := r.ReadBody()
	if err != nil {
		return err
	}
	b, err := parseBatch(body)
	if err != nil {
		return err
	}
	if err := b.check(r, s.store.Rules(r.Collection)); err != nil {
		return err
	}
	if prefersAsync(r.Header) {
		queued, err := s.enqueue(r.Context(), r.Collection, r.Grant.Name, body)
		if err != nil {
			return err
		}
		w.Header().Set("Preference-Applied", "respond-async")
		return sendQueued(w, r, queued)
	}
	var result applied
	err = s.store.Update(r.Context(), r.Collection, func(tx *store.Tx) (err error) {
		result, err = b.apply(tx)
		return err
	})
	return rest.Answer(w, http.StatusOK, result, err)
}

func prefersAsync(header http.Header) bool {
	for preference := range strings.SplitSeq(strings.Join(header.Values("Prefer"), ","), ",") {
		if strings.EqualFold(strings.TrimSpace(preference), "respond-async") {
			return true
		}
	}
	return false
}

// check finds every fault that does not depend on what is stored.
func (b *batch) check(r *rest.Request, rules store.Rules) error {
	seen := make(map[string]struct{}, len(b.changes))
	for _, change := range b.changes {
		if err := rules.Check(change.ID, change.Data); err != nil {
			return err
		}
		if err := checkID(r, change.ID); err != nil {
			return err
		}
		if _, twice := seen[change.ID]; twice {
			return rest.BadRequest("id %q is in the batch twice; send only its latest change", change.ID)
		}
		seen[change.ID] = struct{}{}
	}
	return nil
}

// apply writes all of the changes or, if a base is stale, none.
func (b *batch) apply(tx *store.Tx) (applied, error) {
	ids := make([]string, len(b.changes))
	for i, change := range b.changes {
		ids[i] = change.ID
	}
	entries, err := tx.Get(ids...)
	if err != nil {
		return applied{}, err
	}
	var result applied
	var stale []string
	for i, entry := range entries {
		switch current := entry.Data(); {
		case current.Equal(b.changes[i].Data):
			result.Unchanged++
		case current == nil && b.bases[i] == "", current.Fingerprint() == b.bases[i]:
			result.Written++
		default:
			stale = append(stale, entry.ID)
		}
	}
	if stale != nil {
		problem := rest.Errorf(
			http.StatusConflict,
			"nothing was written, because the base of %d of the entries is not the record's fingerprint; get the log and try again",
			len(stale),
		)
		problem.Conflicts = stale
		return applied{}, problem
	}
	_, err = tx.Write(b.changes...)
	return result, err
}
