package job

import (
	"context"
	"fmt"
	"hash/crc32"
	"math/bits"
	"slices"
)

// parts is how finely a divisible job is cut: evenly among 2, 3, 4, 6, 8 or 12
// nodes. Nodes of every release must agree on it and on hash.
const parts = 24

// Share is the part of a job that one node runs, with a bit for each of its parts.
type Share uint32

// Whole is the share of a node that runs all of a job.
const Whole Share = 1<<parts - 1

type shareKey struct{}

// ShareOf returns the share of the job that was given ctx, and Whole outside one.
func ShareOf(ctx context.Context) Share {
	if share, ok := ctx.Value(shareKey{}).(Share); ok {
		return share
	}
	return Whole
}

// Owns reports whether a key, such as a device's name, is this node's.
func (s Share) Owns(key string) bool { return s.has(hash(key) % parts) }

// Covers reports whether s has all the parts of another share.
func (s Share) Covers(other Share) bool { return s&other == other }

// Fraction is how much of the job, and so of its budget, is this node's.
func (s Share) Fraction() float64 { return float64(bits.OnesCount32(uint32(s))) / parts }

// String is the same for the same keys, on any node.
func (s Share) String() string { return fmt.Sprintf("%06x", uint32(s)) }

func (s Share) has(part uint32) bool { return s&(1<<part) != 0 }

// deal returns what falls to one of a job's sorted candidates. The deal starts
// at a place that depends on the job, so that undivided jobs spread too.
func deal(job string, count uint32, candidates []string, self string) (share Share) {
	seat, seats := slices.Index(candidates, self), uint32(len(candidates))
	for part := range count {
		if seat >= 0 && int((hash(job)%seats+part)%seats) == seat {
			share |= 1 << part
		}
	}
	return share
}

func hash(text string) uint32 { return crc32.ChecksumIEEE([]byte(text)) }
