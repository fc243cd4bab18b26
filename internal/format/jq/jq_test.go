package jq_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/syncline/syncline/internal/format/jq"
)

func results(e *jq.Expr, input string, variables ...[]byte) (all []string, err error) {
	err = e.Each(context.Background(), []byte(input), func(result []byte) error {
		all = append(all, string(result))
		return nil
	}, variables...)
	return all, err
}

func TestResults(t *testing.T) {
	t.Setenv("SECRET", "hidden")
	const row = `{"z":2882429806056571124,"a":41.030,"s":"\u00e9"}`
	const input = `{"data":[` + row + `,{"a":1}]}`
	for source, want := range map[string]string{
		`.data[0]`:                    row,
		`.data[] | select(.a > 2)`:    row,
		`.data[0] | del(.s)`:          `{"z":2882429806056571124,"a":41.030}`,
		`.data[0] | {s, "y": .z}`:     `{"s":"\u00e9","y":2882429806056571124}`,
		`.data[0] | .a = 1`:           `{"a":1,"s":"é","z":2882429806056571124}`,
		`.data[0].z + 1`:              `2882429806056571125`,
		`.data[] | .a`:                `41.030 1`,
		`.data[] | .a, halt`:          `41.030`,
		`.data[] | [$device, .a]`:     `["d\"1",41.030] ["d\"1",1]`,
		`.missing.deeper, .data[7]`:   `null null`,
		`.missing[]?`:                 ``,
		`env.SECRET, $ENV.SECRET, .x`: `null null null`,
	} {
		got, err := results(jq.MustCompile(source, "device"), input, jq.Quote(`d"1`))
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s = %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestCompileErrors(t *testing.T) {
	for source, want := range map[string]string{
		`.a | | .b`:          "character 6",
		`.水位`:                `."like this"`,
		`.a | nosuch`:        "nosuch/0",
		`$unknown`:           "$unknown",
		`inputs | .`:         "not allowed",
		`ts`:                 "before it: .ts",
		`import "x" as x; .`: "cannot load module",
		``:                   "missing query",
	} {
		if _, err := jq.Compile(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Compile(%q) = %v, want an error with %q", source, err, want)
		}
	}
}

func TestSingleResults(t *testing.T) {
	ctx, input := t.Context(), []byte(` {"s":"a\nb","n":1.50,"list":[1,2],"no":false} `)
	for source, want := range map[string]string{`.s`: "a\nb", `.n`: "1.50", `.x`: "", `empty`: "", `.no`: "false"} {
		if got, err := jq.MustCompile(source).Text(ctx, input); got != want || err != nil {
			t.Errorf("Text(%s) = %q, %v; want %q", source, got, err, want)
		}
	}
	for source, want := range map[string]string{`.list`: "an array", `.list[]`: "several", `.s.x`: ".s is a string"} {
		if _, err := jq.MustCompile(source).Text(ctx, input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Text(%s) = %v, want an error with %q", source, err, want)
		}
	}
	for source, want := range map[string]bool{`.n > 1`: true, `.s`: true, `.no`: false, `.x`: false, `empty`: false} {
		if got, err := jq.MustCompile(source).Test(ctx, input); got != want || err != nil {
			t.Errorf("Test(%s) = %v, %v", source, got, err)
		}
	}
}

func TestAbsent(t *testing.T) {
	input := []byte(`{"a":{"empty":null,"list":[{"x":1}]}}`)
	for source, want := range map[string]string{
		`.a.empty[]?`: "", `.a.rows[]?`: "rows", `(.b // [])[]`: "b", `.a.list[].y[]? as $y | $y`: "y", `.a.list[] | select(.q)`: "",
	} {
		if got, _ := jq.MustCompile(source).Absent(input); got != want {
			t.Errorf("Absent(%s) = %q, want %q", source, got, want)
		}
	}
}

func TestCancelEndsAnEndlessExpression(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := jq.MustCompile(`1, last(repeat(1))`).Each(ctx, []byte(`1`), func([]byte) error { cancel(); return nil })
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

func TestConcurrentUse(t *testing.T) {
	e := jq.MustCompile(`.rows[] | {v: (.v | sub("a"; "b"))} | .n = 1`)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if got, err := e.One(t.Context(), []byte(`{"rows":[{"v":"a"}]}`)); string(got) != `{"n":1,"v":"b"}` {
				t.Errorf("got %s, %v", got, err)
			}
		})
	}
	group.Wait()
}

func drawJSON(t *rapid.T, depth int) string {
	space := rapid.SampledFrom([]string{"", "", " ", "\n\t"}).Draw(t, "space")
	shape := rapid.IntRange(0, 3).Draw(t, "shape")
	if depth == 0 || shape == 0 {
		return rapid.SampledFrom([]string{`null`, `true`, `-1.50e3`, `0`, `""`, `"]}\\"`, `"\"[,"`, `"é\ud800"`}).
			Draw(t, "scalar")
	}
	parts := make([]string, rapid.IntRange(0, 4).Draw(t, "size"))
	for i := range parts {
		parts[i] = space + drawJSON(t, depth-1) + space
		if shape > 1 {
			name := rapid.SampledFrom([]string{`"a"`, `"b"`, `"\u0061"`, `"a.\""`, `""`}).Draw(t, "name")
			parts[i] = space + name + space + ":" + parts[i]
		}
	}
	if shape == 1 {
		return "[" + space + strings.Join(parts, ",") + "]"
	}
	return "{" + space + strings.Join(parts, ",") + "}"
}

func TestPlainPathsAgreeWithJQ(t *testing.T) {
	steps := []string{`.a`, `.b`, `.a?`, `."a.\""`, `.["b"]`, `.[""]`, `.[0]`, `.[2]?`, `.[]`, `.[]?`, `.[-1]`, `.[1:]`}
	rapid.Check(t, func(t *rapid.T) {
		input := drawJSON(t, 4)
		source := strings.Join(rapid.SliceOfN(rapid.SampledFrom(steps), 1, 4).Draw(t, "steps"),
			rapid.SampledFrom([]string{"", " | "}).Draw(t, "joint"))
		source += rapid.SampledFrom(
			[]string{
				``,
				``,
				` | del(.a)`,
				` | del(.b, ."a.\"")`,
				` | del(.a.b)`,
				` | {b, "a": .b[0]}`,
				` | {a, a: .b}`,
				` | {a: .[]}`,
			},
		).Draw(
			t, "reshape",
		)
		agreeWithJQ(t, source, input)
	})
}

var canonical = jq.MustCompile(`first(.)`)

func agreeWithJQ(t rapid.TB, source, input string) {
	run := func(source string) ([]string, bool) {
		all, err := results(jq.MustCompile(source), input)
		for i, result := range all {
			sorted, _ := canonical.One(context.Background(), []byte("["+result+"]"))
			all[i] = string(sorted)
		}
		return all, err != nil
	}
	got, failed := run(source)
	want, shouldFail := run("def f: .; f | " + source) // a definition keeps it off the plain route
	if diff := cmp.Diff(want, got); diff != "" || failed != shouldFail {
		t.Fatalf("%s on %s: failed %v, jq failed %v\n%s", source, input, failed, shouldFail, diff)
	}
	_, err := jq.MustCompile(source).One(context.Background(), []byte(input))
	if (err != nil) != (failed || len(got) > 1) {
		t.Fatalf("One(%s) on %s: %v", source, input, err)
	}
}

func TestSkippingUnreadMembersChangesNoAnswer(t *testing.T) {
	sources := []string{
		`.a != 0`,
		`.a == .b`,
		`.a.b // .b[0]`,
		`(.a | length) > 0 and .b`,
		`if .a then .b else null end`,
		`if .a then .b end`,
		`.a, .`,
		`.a = 1`,
		`.a as $x | .b`,
		`.a[.b]`,
		`"\(.b)" + .a`,
		`.a | not`,
		`(.a, .b) | type`,
		`.[0] // 1`,
		`.[] != 0`,
		`select(.a)`,
		`select(.a) | .b`,
		`select(.a) | .`,
		`select(.a) | select(.b)`,
		`select(.a) | keys`,
		`select(.a), .b`,
		`[select(.a)]`,
		`select(.)`,
		`{a, c: (.b | length * 2)}`,
		`{"b", c: -1}`,
		`{(.a | tostring): .b}`,
		`{"\(.a)"}`,
		`{c: .}`,
		`[.a, [.b], []]`,
		`"\(.)"`,
		`-.a - .b`,
		`.c // 1`,
		`1`,
	}
	rapid.Check(t, func(t *rapid.T) {
		input := `{"a":1,"rows":"` + strings.Repeat("x", 600) + `","b":` + drawJSON(t, 2) + `,"a":` +
			drawJSON(t, 2) + `}`
		agreeWithJQ(t, rapid.SampledFrom(sources).Draw(t, "source"), input)
	})
}
