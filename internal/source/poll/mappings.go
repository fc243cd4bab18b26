package poll

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/syncline/syncline/internal/source/mapping"
)

// OldReadings are those that a source stored under one former mapping.
type OldReadings struct {
	mapping.Extent
	Mapping mapping.Mapping `json:"mapping"`
	// Change says in words how that mapping differs from the present one.
	Change   string `json:"change"`
	Accepted bool   `json:"accepted"`
	// Mend is the command that replaces them, and Accept the one that lets them stay.
	Mend   string `json:"mend"`
	Accept string `json:"accept"`
}

func (o OldReadings) String() string {
	return fmt.Sprintf("%s from %s to %s %s an old mapping: %s", english.Plural(int(o.Readings), "reading", ""),
		o.From.Format(time.RFC3339), o.To.Format(time.RFC3339),
		english.PluralWord(int(o.Readings), "has", "have"), o.Change)
}

// Advice names the ways out.
func (o OldReadings) Advice() string {
	return fmt.Sprintf("Undo the change, or keep them as they are with `%s`, or mend them with: %s", o.Accept, o.Mend)
}

// OldReadings returns what is stored under former mappings, accepted or not. It stores nothing.
func (s *Source) OldReadings(ctx context.Context) ([]OldReadings, error) {
	ledger, err := s.ReadLedger(ctx)
	if err != nil {
		return nil, err
	}
	return s.oldReadings(ledger), nil
}

func (s *Source) oldReadings(ledger *mapping.Ledger) []OldReadings {
	all := []OldReadings{}
	for _, f := range ledger.Mixed() {
		all = append(all, s.describeFormer(f, ledger.Present))
	}
	return all
}

func (s *Source) describeFormer(f mapping.Former, present mapping.Mapping) OldReadings {
	// A repair that was cut short may have deleted any old reading, so the range never shrinks.
	from := f.Stored.From
	// Times that were misread say little of where their rows are.
	since := s.config.WithDefaults().Since.At(f.Ended, s.rows.Times.Zone).UTC()
	if from.After(f.Ended) || !f.Mapping.ReadsTimeLike(present) && since.Before(from) {
		from = since
	}
	name := shellWord(s.Name)
	return OldReadings{
		Extent: f.Left, Mapping: f.Mapping, Change: f.Mapping.Differences(present),
		Accepted: f.Verdict == mapping.Accepted,
		Mend:     fmt.Sprintf("syncline refetch %s --from %s --replace", name, from.Format(time.RFC3339)),
		Accept:   fmt.Sprintf("syncline mapping %s --accept", name),
	}
}

var plainWord = regexp.MustCompile(`^[\w.-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// AcceptOldReadings lets them stay as they are. Their rows are still not stored again.
func (s *Source) AcceptOldReadings(ctx context.Context) error {
	ledger, err := s.Book().Adopt(ctx, s.config.Reach())
	if err != nil {
		return err
	}
	if err := s.Book().Accept(ctx); err != nil {
		return err
	}
	// No replace will now bring back the rows whose old readings had to make way.
	for _, f := range ledger.Mixed() {
		if !f.Overwritten.IsZero() {
			err = errors.Join(err, s.refetchAround(ctx, f.Overwritten))
		}
	}
	return err
}

// refetchAround orders all to be fetched that a zone may have moved to t or later.
func (s *Source) refetchAround(ctx context.Context, t time.Time) error {
	if now := time.Now(); t.After(now) {
		t = now
	}
	return s.Control().Refetch(ctx, t.Add(-mapping.MostShift), time.Time{})
}

// MappingInForce reports whether the source last polled with the mapping that it has now.
func (s *Source) MappingInForce(ctx context.Context) (bool, error) { return s.Book().InForce(ctx) }

// Recount must follow a deletion of many of the source's readings, which may have been old ones.
func (s *Source) Recount(ctx context.Context) error {
	_, err := s.Book().Recount(ctx)
	return err
}

// adoptMapping puts the configured mapping in force, and readies the runner to store under it.
func (r *Runner) adoptMapping(ctx context.Context) error {
	ledger, err := r.Open(ctx, r.columnsOf, false)
	if err != nil {
		return err
	}
	for _, old := range r.oldReadings(ledger) {
		if !old.Accepted {
			r.log.Warn(old.String(), "advice", old.Advice())
		}
	}
	for _, f := range ledger.Mixed() {
		r.untested = r.untested || f.Verdict == mapping.Untested
		// The devices' cursors are in the old times, and may lie past rows that were never fetched.
		if f.Verdict == mapping.Untested && f.Mapping.MovesTimes(ledger.Present) && r.History {
			if err := r.refetchAround(ctx, f.Stored.To); err != nil {
				return err
			}
		}
	}
	return nil
}

// newRepairer returns a runner that is not to be run, but can fetch and store rows as one that is.
func (s *Source) newRepairer(ctx context.Context, opts Options, dryRun bool) (*Runner, *mapping.Ledger, error) {
	r := s.NewRunner(opts)
	ledger, err := r.Open(ctx, r.columnsOf, dryRun)
	if err != nil {
		return nil, nil, err
	}
	listed, err := r.Devices(ctx)
	r.roster = newRoster(listed, r.wantedColumns())
	return r, ledger, err
}

// testMapping asks every device now, since the rows of the overlap show whether a change was a respelling.
func (r *Runner) testMapping() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.scheduler.PollNow(time.Now(), r.roster.names)
}
