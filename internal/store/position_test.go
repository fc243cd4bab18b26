package store

import "testing"

func FuzzParsePosition(f *testing.F) {
	for _, seed := range []string{"", "ff.1.0", "0.0.0", "1.-1.0", "1.4611686018427387903.4611686018427387903", "1.2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := ParsePosition(text)
		if err != nil {
			return
		}
		if again, err := ParsePosition(p.String()); again != p || err != nil || p.Seq < 0 || p.Head < p.Seq {
			t.Fatalf("%q gave %+v, and then %+v, %v", text, p, again, err)
		}
	})
}
