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

// Share is the part of a job that one node runs.
type Share struct {
	held uint32 // a bit for each part
}

// Whole is the share of a node that runs all of a job.
var Whole = Share{held: 1<<parts - 1}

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

// Fraction is how much of the job, and so of its budget, is this node's.
func (s Share) Fraction() float64 { return float64(bits.OnesCount32(s.held)) / parts }

// String is the same for the same keys, on any node.
func (s Share) String() string { return fmt.Sprintf("%06x", s.held) }

func (s Share) has(part uint32) bool { return s.held&(1<<part) != 0 }

// deal returns what falls to one of a job's sorted candidates. The deal starts
// at a place that depends on the job, so that undivided jobs spread too.
func deal(job string, count uint32, candidates []string, self string) (share Share) {
	seat, seats := slices.Index(candidates, self), uint32(len(candidates))
	for part := range count {
		if seat >= 0 && int((hash(job)%seats+part)%seats) == seat {
			share.held |= 1 << part
		}
	}
	return share
}

func hash(text string) uint32 { return crc32.ChecksumIEEE([]byte(text)) }
