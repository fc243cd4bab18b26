package peer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/peer/checksum"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

const (
	// firstRange is how many of this node's records a range has at first.
	firstRange = 50_000
	// rangeBytes ends a range of large records sooner, so that the peer answers in time.
	rangeBytes = 32 << 20
	// fanOut is into how many parts a range that differs is split.
	fanOut = 16
)

// A comparison narrows one collection's differences down from ranges to ids.
// Its memory does not grow with the collection.
type comparison struct {
	link       *Link
	collection string
	scope      auth.Scope
	found      func(Difference) error
	// ours and theirs are the nodes' horizons. The peer's is learned only if it says that it has one.
	ours, theirs store.Horizon
	learned      bool
}

// run returns how many records were compared of those that this node has.
func (c *comparison) run(ctx context.Context) (records int, err error) {
	c.ours, err = store.Query(ctx, c.link.store, c.collection, (*store.Snapshot).Horizon)
	for err == nil {
		records, err = c.walk(ctx)
		if !errors.Is(err, errPeerPruned) {
			break
		}
		err = c.learnHorizon(ctx)
	}
	return records, err
}

func (c *comparison) walk(ctx context.Context) (records int, err error) {
	for from, more := "", true; more; {
		ranges, err := c.split(ctx, from, "", firstRange, checksum.MaxRecords/firstRange)
		if err != nil {
			return 0, err
		}
		for _, r := range ranges {
			records += r.Count
			c.link.counts.compared.Add(int64(r.Count))
		}
		from = ranges[len(ranges)-1].To
		more = from != ""
		if err := c.narrow(ctx, ranges); err != nil {
			return 0, err
		}
	}
	return records, nil
}

// split sums up to most adjoining ranges of size records each, the first of
// which starts at from. Unless most ends them, the last ends at to.
func (c *comparison) split(ctx context.Context, from, to string, size, most int) (ranges []checksum.Range, err error) {
	err = c.link.store.View(ctx, c.collection, func(snap *store.Snapshot) error {
		sum := checksum.NewRangeSum()
		for item, err := range checksum.Items(snap, c.scope, c.theirs, from, to) {
			if err != nil {
				return err
			}
			if sum.Count == size || sum.Bytes >= rangeBytes {
				ranges = append(ranges, sum.Range(from, item.ID))
				if len(ranges) == most {
					return nil
				}
				sum, from = checksum.NewRangeSum(), item.ID
			}
			sum.Add(item)
		}
		ranges = append(ranges, sum.Range(from, to))
		return nil
	})
	return ranges, err
}

func (c *comparison) narrow(ctx context.Context, pending []checksum.Range) error {
	for len(pending) > 0 {
		asked := pending[:fitting(pending)]
		answer, err := c.ask(ctx, asked)
		if err != nil {
			return err
		}
		var finer []checksum.Range
		for _, finding := range answer.Findings {
			if finding.Range < 0 || finding.Range >= len(asked) {
				return fmt.Errorf("%w: a finding for a range that was not asked", wire.ErrMalformed)
			}
			parts, err := c.examine(ctx, asked[finding.Range], finding)
			if err != nil {
				return err
			}
			finer = append(finer, parts...)
		}
		if slices.EqualFunc(
			finer, asked,
			func(a, b checksum.Range) bool { return a.From == b.From && bytes.Equal(a.Sum, b.Sum) && a.To == b.To },
		) {
			return fmt.Errorf("%w: the peer's answer narrows nothing down", wire.ErrMalformed)
		}
		pending = append(finer, pending[len(asked):]...)
	}
	return nil
}

// fitting returns how many of the ranges one question can take.
func fitting(ranges []checksum.Range) int {
	records := 0
	for i, r := range ranges {
		records += r.Count
		if i == checksum.MaxRanges || i > 0 && records > checksum.MaxRecords {
			return i
		}
	}
	return len(ranges)
}

// examine reports what a finding settles, and returns the ranges that are still open.
func (c *comparison) examine(
	ctx context.Context, r checksum.Range, finding checksum.Finding,
) ([]checksum.Range, error) {
	if !finding.Listed {
		return c.split(ctx, r.From, r.To, max(checksum.Few, (r.Count+fanOut-1)/fanOut), 0)
	}
	if finding.Rest == "" {
		return nil, c.match(ctx, r.From, r.To, finding.Items)
	}
	if err := c.match(ctx, r.From, finding.Rest, finding.Items); err != nil {
		return nil, err
	}
	return c.split(ctx, finding.Rest, r.To, checksum.Few, 0)
}

// match compares this node's records in a range with the peer's list of them.
func (c *comparison) match(ctx context.Context, from, to string, theirs []checksum.Item) error {
	var differences []Difference
	differ := func(id string, how Mismatch) {
		differences = append(differences, Difference{Collection: c.collection, ID: id, Mismatch: how})
	}
	err := c.link.store.View(ctx, c.collection, func(snap *store.Snapshot) error {
		for ours, err := range checksum.Items(snap, c.scope, c.theirs, from, to) {
			if err != nil {
				return err
			}
			for ; len(theirs) > 0 && theirs[0].ID < ours.ID; theirs = theirs[1:] {
				differ(theirs[0].ID, OnlyThere)
			}
			if len(theirs) == 0 || theirs[0].ID != ours.ID {
				differ(ours.ID, OnlyHere)
				continue
			}
			if !bytes.Equal(theirs[0].Sum, ours.Sum) {
				differ(ours.ID, Differs)
			}
			theirs = theirs[1:]
		}
		return nil
	})
	for _, item := range theirs {
		differ(item.ID, OnlyThere)
	}
	for i := 0; err == nil && i < len(differences); i++ {
		err = c.found(differences[i])
	}
	return err
}

func (c *comparison) ask(ctx context.Context, ranges []checksum.Range) (checksum.Answer, error) {
	answer, err := c.link.question(
		ctx, checksum.Question{Collection: c.collection, Prefixes: c.scope, Ranges: ranges, Horizon: c.ours},
	)
	if err == nil && answer.Pruned && !c.learned {
		err = errPeerPruned
	}
	return answer, err
}

func (l *Link) question(ctx context.Context, question checksum.Question) (answer checksum.Answer, err error) {
	body, err := json.Marshal(question)
	if err != nil {
		return answer, err
	}
	err = l.persist(ctx, func() error {
		return l.post(
			ctx,
			checksum.Path,
			"application/json",
			body,
			requestPatience,
			func(reply io.Reader, _ context.CancelCauseFunc) error {
				whole, err := io.ReadAll(io.LimitReader(reply, wire.MaxFrame))
				if err != nil {
					return err
				}
				// An answer without findings must not pass for "all equal".
				answer = checksum.Answer{}
				if json.Unmarshal(whole, &answer) != nil || answer.Findings == nil {
					return fmt.Errorf("the answer is %w", wire.ErrForeign)
				}
				return nil
			},
		)
	})
	return answer, err
}

// errPeerPruned restarts a comparison that began without the peer's horizon.
var errPeerPruned = errors.New("the peer has pruned records")

// learnHorizon asks what the peer has pruned, of the writers whose records are here.
func (c *comparison) learnHorizon(ctx context.Context) error {
	question := checksum.Question{Collection: c.collection, Prefixes: c.scope, Writers: map[record.Writer]bool{}}
	err := c.link.store.View(ctx, c.collection, func(snap *store.Snapshot) error {
		for _, prefix := range c.scope {
			for entry, err := range snap.Scan(store.Range{Prefix: prefix}) {
				if err != nil {
					return err
				}
				for _, version := range entry.Versions {
					question.Writers[version.Writer()] = true
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	answer, err := c.link.question(ctx, question)
	c.theirs, c.learned = answer.Horizon, true
	return err
}
