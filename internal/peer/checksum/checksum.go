// Package checksum is the format of POST /-/verify, and the sums that both of
// its ends compute. A sum covers ids and whole version sets, tombstones too.
package checksum

import (
	"bytes"
	"crypto/sha256"
	"hash"
	"iter"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/record/varint"
	"github.com/syncline/syncline/internal/store"
)

// Path is where comparisons are served.
const Path = "/-/verify"

// Limits of one comparison.
const (
	MaxRanges  = 256
	MaxRecords = 200_000 // in all its ranges
	MaxItems   = 5000    // in its answer
	// Few is how many records a range may have, on either side, to be listed.
	Few = 16
)

const sumBytes = 16

// A Question asks which ranges of a collection differ.
type Question struct {
	Collection string   `json:"collection"`
	Prefixes   []string `json:"prefixes"`
	Ranges     []Range  `json:"ranges"`
	// Horizon is the caller's. What either side has pruned is left out of all sums.
	Horizon store.Horizon `json:"horizon,omitzero"`
	// Writers asks for the part of the callee's horizon that concerns them.
	Writers map[record.Writer]bool `json:"writers,omitempty"`
}

// A Range is what the caller has from one id up to another.
type Range struct {
	From string `json:"from,omitempty"`
	// To is exclusive; empty means no bound.
	To    string `json:"to,omitempty"`
	Count int    `json:"count"`
	Sum   []byte `json:"sum"`
}

// An Answer has a finding for each range that differs, in the order asked.
type Answer struct {
	Findings []Finding `json:"findings"`
	// Pruned says that the callee has a horizon, and Horizon is what was asked of it.
	Pruned  bool          `json:"pruned,omitempty"`
	Horizon store.Horizon `json:"horizon,omitzero"`
}

// A Finding is a range that differs, with the callee's records if either side has few.
type Finding struct {
	// Range is an index of the question's ranges.
	Range  int    `json:"range"`
	Listed bool   `json:"listed,omitempty"`
	Items  []Item `json:"items,omitempty"`
	// Rest, unless empty, is the id at which the listing was cut short.
	Rest string `json:"rest,omitempty"`
}

// An Item is one record's sum.
type Item struct {
	ID  string `json:"id"`
	Sum []byte `json:"sum"`
	// bytes is how much was read to make the sum.
	bytes int
}

// Items yields the records in scope from one id up to another, in byte order,
// but for those that the other node has pruned.
func Items(snap *store.Snapshot, scope auth.Scope, pruned store.Horizon, from, to string) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		var buf []byte
		for _, prefix := range scope {
			for entry, err := range snap.Scan(store.Range{Prefix: prefix, From: from, To: to}) {
				if pruned.Covers(entry.Versions) {
					continue
				}
				buf = record.AppendVersions(varint.AppendBytes(buf[:0], entry.ID), entry.Versions)
				sum := sha256.Sum256(buf)
				if !yield(Item{ID: entry.ID, Sum: sum[:sumBytes], bytes: len(buf)}, err) || err != nil {
					return
				}
			}
		}
	}
}

// A RangeSum sums items, which must come in order.
type RangeSum struct {
	hash hash.Hash
	// Count is how many items were added, and Bytes the size of their records.
	Count int
	Bytes int64
}

// NewRangeSum returns the sum of no items.
func NewRangeSum() *RangeSum { return &RangeSum{hash: sha256.New()} }

// Add takes in the next item.
func (s *RangeSum) Add(item Item) {
	s.hash.Write(item.Sum)
	s.Count++
	s.Bytes += int64(item.bytes)
}

// Range returns the sum as that of a range.
func (s *RangeSum) Range(from, to string) Range {
	return Range{From: from, To: to, Count: s.Count, Sum: s.hash.Sum(nil)[:sumBytes]}
}

// Compare answers a question. It reads no further into a range than it takes
// to see that the range differs, so the question's counts bound the work.
func Compare(snap *store.Snapshot, scope auth.Scope, question Question) (Answer, error) {
	answer, allowance := Answer{Findings: []Finding{}, Pruned: snap.Stats().Pruned.Records > 0}, MaxItems
	if answer.Pruned && len(question.Writers) > 0 {
		horizon, err := snap.Horizon()
		if err != nil {
			return Answer{}, err
		}
		answer.Horizon = horizon.Of(question.Writers)
	}
	for i, theirs := range question.Ranges {
		listable := min(Few, allowance)
		if theirs.Count <= Few {
			listable = allowance
		}
		finding, ours := Finding{Range: i}, NewRangeSum()
		for item, err := range Items(snap, scope, question.Horizon, theirs.From, theirs.To) {
			if err != nil {
				return Answer{}, err
			}
			if len(finding.Items) < listable {
				finding.Items = append(finding.Items, item)
			} else if finding.Rest == "" {
				finding.Rest = item.ID
			}
			ours.Add(item)
			if finding.Rest != "" && ours.Count > theirs.Count {
				break
			}
		}
		if bytes.Equal(ours.Range("", "").Sum, theirs.Sum) {
			continue
		}
		finding.Listed = finding.Rest == "" || theirs.Count <= Few
		if !finding.Listed {
			finding = Finding{Range: i}
		}
		allowance -= len(finding.Items)
		answer.Findings = append(answer.Findings, finding)
	}
	return answer, nil
}
