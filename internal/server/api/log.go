package api

import (
	"context"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/logwait"
)

// spacedOffset matches an offset whose plus sign was not escaped, and so
// arrives as a space.
var spacedOffset = regexp.MustCompile(`(:[\d.]+) (\d\d:?\d\d)$`)

// A logReader fills one page of a collection's log.
type logReader struct {
	page     *page
	scope    auth.Scope
	earliest time.Time
	wait     time.Duration
	// at is how far the reader has come.
	at        store.Position
	restarted bool
}

func newLogReader(r *rest.Request) (*logReader, error) {
	query, err := parseQuery(r, "earliest", "after", "prefix", "limit", "include", "wait")
	if err != nil {
		return nil, err
	}
	reader := &logReader{scope: r.Scope.Within(query.Get("prefix"))}
	reader.page, err = newPage(r)
	if err != nil {
		return nil, err
	}
	reader.wait, err = parseWait(query.Get("wait"))
	if err != nil {
		return nil, err
	}
	if text := query.Get("earliest"); text != "" {
		reader.earliest, err = timetext.Parse(spacedOffset.ReplaceAllString(text, "$1+$2"))
		if err != nil {
			return nil, rest.BadRequest("earliest must be a time such as 2026-01-02T03:04:05Z: %v", err)
		}
	}
	if text := query.Get("after"); text != "" {
		after, err := parseCursor(text)
		if err != nil {
			return nil, err
		}
		reader.restarted = !after.scope.Covers(reader.scope)
		if !reader.restarted {
			reader.at = after.position
		}
	}
	return reader, nil
}

func parseWait(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	spelled := text
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		spelled += "s"
	}
	wait, err := time.ParseDuration(spelled)
	if err != nil || wait < 0 {
		return 0, rest.BadRequest("wait must be seconds or a duration such as 30s, not %.80q", text)
	}
	return min(wait, maxWait), nil
}

func (l *logReader) read(snap *store.Snapshot) error {
	from, setBack, err := job.Resume(snap, l.at)
	if err != nil {
		return err
	}
	l.restarted = l.restarted || setBack
	if l.scope.Empty() {
		l.at = snap.Head()
		return nil
	}
	if !l.earliest.IsZero() {
		before, err := snap.SeqBefore(l.earliest)
		if err != nil {
			return err
		}
		from = snap.At(max(from.Seq, before))
	}
	l.at, err = job.ReadLog(snap, from, l.scope.CommonPrefix(), func(entry *store.Entry) bool {
		return !l.scope.Contains(entry.ID) || l.page.add(*entry)
	})
	return err
}

func (l *logReader) hasNews() bool { return l.page.count > 0 || l.restarted }

func (s *Server) getLog(w http.ResponseWriter, r *rest.Request) error {
	reader, err := newLogReader(r)
	if err != nil {
		return err
	}
	if err := s.store.View(r.Context(), r.Collection, reader.read); err != nil {
		return err
	}
	if reader.wait > 0 && !reader.hasNews() {
		if err := s.awaitNews(r.Context(), r.Collection, reader); err != nil {
			return err
		}
	}
	return reader.page.send(w, cursor{position: reader.at, scope: reader.scope}.String(), reader.restarted)
}

// awaitNews reads on until the reader has something to tell or its wait is over.
func (s *Server) awaitNews(ctx context.Context, collection string, reader *logReader) error {
	waiting, cancel := context.WithTimeout(ctx, reader.wait)
	defer cancel()
	for !reader.hasNews() && waiting.Err() == nil {
		through, err := s.options.Waiter.Wait(
			waiting, logwait.Interest{Collection: collection, After: reader.at, Scope: reader.scope},
		)
		reader.at = through[0]
		if waiting.Err() != nil {
			break
		}
		if err == nil {
			err = s.store.View(ctx, collection, reader.read)
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}
