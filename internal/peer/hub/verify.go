package hub

import (
	"errors"
	"net/http"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/peer/checksum"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/store"
)

func (h *Hub) verify(w http.ResponseWriter, r *rest.Request) error {
	var question checksum.Question
	r.Body = http.MaxBytesReader(nil, r.Body, 2*wire.MaxHello)
	if err := r.ReadJSON(&question); err != nil {
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return errLargeQuestion
		}
		return err
	}
	records := 0
	for _, asked := range question.Ranges {
		records += min(max(asked.Count, 0), checksum.MaxRecords+1)
	}
	if len(question.Ranges) > checksum.MaxRanges || records > checksum.MaxRecords ||
		len(question.Prefixes) > wire.MaxPrefixes {
		return errLargeQuestion
	}
	scope := auth.NewScope(question.Prefixes...)
	if scope.Empty() || !r.Grant.Readable(question.Collection).Covers(scope) {
		return rest.Errorf(
			http.StatusForbidden, "token %q may not read those prefixes of collection %.120q", r.Grant.Name,
			question.Collection,
		)
	}
	answer, err := store.Query(
		r.Context(),
		h.Store,
		question.Collection,
		func(snap *store.Snapshot) (checksum.Answer, error) {
			return checksum.Compare(snap, scope, question)
		},
	)
	return rest.Answer(w, http.StatusOK, answer, err)
}

var errLargeQuestion = rest.Errorf(
	http.StatusRequestEntityTooLarge, "a comparison may have 2 MiB, %d prefixes and %d ranges, of %d records in all",
	wire.MaxPrefixes, checksum.MaxRanges, checksum.MaxRecords,
)
