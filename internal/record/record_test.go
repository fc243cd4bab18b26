package record_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/record/varint"
)

func TestParseDataOnlyRemovesWhiteSpace(t *testing.T) {
	data, err := record.ParseData(
		[]byte(" {\"b\": 2882429806056571124,\n \"a\": [1.10, \"\\u00e9 <é>\\/\"], \"a\": 1E400} "),
	)
	if want := `{"b":2882429806056571124,"a":[1.10,"\u00e9 <é>\/"],"a":1E400}`; err != nil || string(data) != want {
		t.Errorf("got %s, %v; want %s", data, err, want)
	}
	if got := record.Data(`{}`).Fingerprint(); got != "bf21a9e8fbc5a3846fb05b4fa0859e0917b2202f" {
		t.Errorf("fingerprint %s", got)
	}
}

func TestParseDataNamesTheCause(t *testing.T) {
	nested := func(depth int) string {
		return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + `}`
	}
	for raw, want := range map[string]string{
		``: "not valid JSON", `{"a":1} x`: "at byte 8", `{a:1}`: "not valid JSON", "{\"a\":\"\xff\"}": "UTF-8",
		`[1]`: "JSON object", `null`: "JSON object", nested(record.MaxNesting + 1): "nests deeper",
	} {
		if _, err := record.ParseData([]byte(raw)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", raw, err, want)
		}
	}
	if _, err := record.ParseData([]byte(nested(record.MaxNesting))); err != nil {
		t.Errorf("at the limit: %v", err)
	}
}

func version(writer record.Writer, second float64, priority int32, data string) record.Version {
	v := record.Version{
		Vector:    record.Vector{{Writer: writer, Count: 1}},
		UpdatedAt: time.UnixMilli(int64(second * 1000)).UTC(), Priority: priority, Tie: record.DefaultTie,
	}
	if data != "" {
		v.Data = record.Data(data)
	}
	return v
}

func TestWhichVersionIsShown(t *testing.T) {
	const win, lose = `{"win":1}`, `{}`
	for name, set := range map[string]record.Set{
		"live beats a newer delete":     {version(1, 0, 0, win), version(2, 1, 9, "")},
		"priority within the tie":       {version(1, 0, 1, win), version(2, 2, 0, lose)},
		"newest beyond the tie":         {version(1, 0, 1, lose), version(2, 2.001, 0, win)},
		"newest among equal priorities": {version(2, 0, 0, lose), version(1, 1, 0, win)},
		"the writer's id last":          {version(1, 0, 0, lose), version(2, 0, 0, win)},
		"the whole set, not pairs":      {version(1, 0, 3, lose), version(2, 1.5, 2, win), version(3, 3, 1, lose)},
		"a clone's reissued version":    {version(1, 0, 0, lose), version(1, 1, 0, win)},
	} {
		merged := record.Merge(set[:1], set[1:])
		if string(merged.Shown().Data) != win || len(merged) != len(set) || !merged.Conflict() {
			t.Errorf("%s: got %v", name, merged)
		}
	}
	if same := record.Merge(
		record.Set{version(1, 0, 0, win)}, record.Set{version(2, 5, 0, win)},
	); len(same) != 2 ||
		same.Conflict() {
		t.Errorf("equal data: got %v", same)
	}
}

// history draws the states that a few nodes pass through as they write and exchange.
func history(t *rapid.T) []record.Set {
	nodes := make([]record.Set, 4)
	var states []record.Set
	for step := range rapid.IntRange(1, 30).Draw(t, "steps") {
		at := rapid.IntRange(0, 3).Draw(t, "node")
		if rapid.Bool().Draw(t, "write") {
			v := version(
				0, float64(rapid.IntRange(0, 6).Draw(t, "clock")), int32(at%3)-1,
				rapid.SampledFrom([]string{"", `{}`, `{"v":1}`}).Draw(t, "data"),
			)
			v.Vector, v.Basis,
				v.Tie = nodes[at].Next(record.Counter{Writer: record.Writer(at), Count: uint64(step + 1)}), nodes[at].Basis(), time.Duration(at)*time.Second
			if after := record.Merge(nodes[at], record.Set{v}); len(after) != 1 || !after[0].Equal(v) {
				t.Fatalf("a write left %v", after)
			}
			nodes[at] = record.Set{v}
		} else {
			nodes[at] = record.Merge(nodes[at], nodes[rapid.IntRange(0, 3).Draw(t, "from")])
		}
		states = append(states, nodes[at])
	}
	return states
}

func TestMergeInAnyOrderGivesOneResultAndLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		states := history(t)
		var inOrder, shuffled record.Set
		for i, state := range rapid.Permutation(states).Draw(t, "order") {
			inOrder, shuffled = record.Merge(inOrder, states[i]), record.Merge(state, shuffled)
		}
		if !inOrder.Equal(shuffled) {
			t.Fatalf("%v differs from %v", inOrder, shuffled)
		}
		for _, v := range slices.Concat(states...) {
			if !slices.ContainsFunc(
				inOrder, func(kept record.Version) bool { return kept.Equal(v) || kept.Supersedes(v) },
			) {
				t.Fatalf("%v was lost from %v", v, inOrder)
			}
		}
	})
}

func TestALongVectorIsPrunedWithoutLoss(t *testing.T) {
	first := record.Set{version(1, 0, 0, `{"boot":1}`)}
	last := first
	for boot := 2; boot < 300; boot++ {
		v := version(0, float64(boot), 0, fmt.Sprintf(`{"boot":%d}`, boot))
		v.Vector = last.Next(record.Counter{Writer: record.Writer(boot), Count: 1})
		last = record.Merge(last, record.Set{v})
		if len(last) != 1 || len(v.Vector) > 64 {
			t.Fatalf("boot %d: %d versions, %d counters", boot, len(last), len(v.Vector))
		}
	}
	conflict := record.Merge(first, last)
	settled := version(0, 0, 0, `{}`)
	settled.Vector = conflict.Next(record.Counter{Writer: 999, Count: 1})
	if len(conflict) != 2 || len(record.Merge(conflict, record.Set{settled})) != 1 {
		t.Errorf("a false conflict of %d versions was not settled by a write", len(conflict))
	}
}

func TestVersionsSurviveEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, set := range history(t) {
			r := varint.NewReader(record.AppendVersions(nil, set))
			if got := record.ReadVersions(&r, nil); r.Err() != nil || r.Len() != 0 || !set.Equal(got) {
				t.Fatalf("got %v, %v; want %v", got, r.Err(), set)
			}
		}
	})
}

func FuzzReadVersions(f *testing.F) {
	f.Add(record.AppendVersions(nil, record.Set{version(1, 5, -2, `{}`), version(2, 0, 0, "")}))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		r := varint.NewReader(encoded)
		set := record.Set(record.ReadVersions(&r, nil))
		if r.Err() != nil {
			return
		}
		again := varint.NewReader(record.AppendVersions(nil, set))
		if !set.Equal(record.ReadVersions(&again, nil)) {
			t.Fatalf("%v changed when encoded again", set)
		}
		if merged := record.Merge(nil, set); len(set) > 0 && len(merged) == 0 {
			t.Fatalf("merging %v left nothing", set)
		}
	})
}
