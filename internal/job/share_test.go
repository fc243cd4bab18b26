package job

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

func TestEveryKeyHasOneOwnerAndSharesAreEven(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		job, key := rapid.String().Draw(t, "job"), rapid.String().Draw(t, "key")
		candidates := make([]string, rapid.IntRange(1, 30).Draw(t, "nodes"))
		for i := range candidates {
			candidates[i] = fmt.Sprintf("node-%02d", i)
		}
		owners, runners := 0, 0
		for _, node := range candidates {
			share := deal(job, parts, candidates, node)
			if share.Owns(key) {
				owners++
			}
			if share.Fraction() > 1/float64(len(candidates))+1.0/parts {
				t.Fatalf("%s of %d nodes has %v of the job", node, len(candidates), share.Fraction())
			}
			if deal(job, 1, candidates, node) != 0 {
				runners++
			}
		}
		if owners != 1 || runners != 1 {
			t.Fatalf("the key has %d owners, and the undivided job %d runners", owners, runners)
		}
	})
}
