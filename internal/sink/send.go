package sink

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/syncline/syncline/internal/job"
)

const (
	// maxStreak is how many records in a row are set aside before the fault is
	// suspected to lie with the destination or the mapping.
	maxStreak = 10
	// samples is how many places in the backlog are tried for a record that passes.
	samples = 8
)

var errStreak = errors.New("too many records in a row were refused")

// outcome is what became of the messages of one commit.
type outcome struct {
	pass string
	// anyStreak allows any number of refusals in a row.
	anyStreak bool

	delivered int
	// acceptedRow is set once the destination has accepted a row.
	acceptedRow bool
	refused     Refusals
	first       string
}

func (o *outcome) refuse(id string, reason error) {
	if o.refused == nil {
		o.refused, o.first = Refusals{}, id
	}
	o.refused[id] = reason
}

// sendPage sends messages from the log. A long run of refusals is believed
// only if the destination accepts some other record; otherwise it is a
// failure, and the backlog stays as it is.
func (r *runner) sendPage(ctx context.Context, messages []Message) (*outcome, error) {
	pass := fmt.Sprintf("%s/%d", r.state.Stream, r.at.Replay)
	unsent := func() []Message {
		if len(r.at.Ahead) == 0 {
			return messages
		}
		return slices.DeleteFunc(slices.Clone(messages), r.at.covers)
	}
	suspect := &outcome{pass: pass}
	if err := r.send(ctx, suspect, unsent()); !errors.Is(err, errStreak) {
		return suspect, err
	}
	out, err := r.sendSample(ctx, pass)
	if err != nil {
		return nil, err
	}
	if out == nil {
		return nil, fmt.Errorf(
			"every record tried is refused, so none is set aside; the first is %.80q: %w", suspect.first,
			suspect.refused[suspect.first],
		)
	}
	return out, r.send(ctx, out, unsent())
}

// send sends messages, and finds those that are refused.
func (r *runner) send(ctx context.Context, out *outcome, messages []Message) error {
	failed := func(m Message) bool { return m.encodeErr != nil }
	if !slices.ContainsFunc(messages, failed) {
		return r.bisect(ctx, out, messages)
	}
	if err := r.bisect(ctx, out, slices.DeleteFunc(slices.Clone(messages), failed)); err != nil {
		return err
	}
	for _, m := range messages {
		if failed(m) {
			out.refuse(m.ID, m.encodeErr)
		}
	}
	return r.checkStreak(out)
}

func (r *runner) bisect(ctx context.Context, out *outcome, messages []Message) error {
	if len(messages) == 0 {
		return nil
	}
	err := r.session.Send(ctx, Batch{Pass: out.pass, Messages: messages})
	some, partial := errors.AsType[Refusals](err)
	refusal, refused := errors.AsType[*Refusal](err)
	switch {
	case refused && len(messages) > 1:
		half := len(messages) / 2
		if err := r.bisect(ctx, out, messages[:half]); err != nil {
			return err
		}
		return r.bisect(ctx, out, messages[half:])
	case refused:
		some = Refusals{messages[0].ID: refusal.Reason}
	case err != nil && !partial:
		return err
	}
	for i := range messages {
		if m := &messages[i]; some[m.ID] != nil {
			out.refuse(m.ID, some[m.ID])
		} else {
			out.delivered++
			out.acceptedRow = out.acceptedRow || m.hasLiveRows()
		}
	}
	return r.checkStreak(out)
}

func (m *Message) hasLiveRows() bool { return len(m.Rows) > 0 && !m.deleted }

func (r *runner) checkStreak(out *outcome) error {
	if len(out.refused) > 0 && !out.acceptedRow && !out.anyStreak && r.state.Streak+len(out.refused) > maxStreak {
		return errStreak
	}
	return nil
}

// sendSample sends records from across the backlog, the newest first, until
// one is accepted. It returns nil if none is.
func (r *runner) sendSample(ctx context.Context, pass string) (*outcome, error) {
	head, err := job.Head(ctx, r.store, r.Collection)
	if err != nil || head.Seq <= r.read.Seq {
		return nil, err
	}
	tried := map[int64]bool{}
	for i := range int64(2 * samples) {
		from := head
		from.Seq -= i + 1
		if i >= samples {
			from.Seq = r.read.Seq + rand.Int64N(head.Seq-r.read.Seq)
		}
		if from.Seq < r.read.Seq {
			continue
		}
		p, err := r.readPage(ctx, from, r.limit, 0)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(
			p.messages, func(m Message) bool { return m.hasLiveRows() && !tried[m.Seq] && !r.at.covers(m) },
		)
		if at < 0 {
			continue
		}
		sample, out := p.messages[at:at+1], &outcome{pass: pass, anyStreak: true}
		tried[sample[0].Seq] = true
		if err := r.bisect(ctx, out, sample); err != nil {
			return nil, err
		}
		if out.acceptedRow {
			r.at.addAhead(sample[0], p.end)
			return out, nil
		}
	}
	return nil, nil
}
