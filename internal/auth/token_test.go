package auth

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTokenSurvivesAFileAndStaysOutOfLogs(t *testing.T) {
	made := New(Pin{1, 2, 3})
	text := made.Reveal()
	for _, saved := range []string{text, text + "\n", " " + text + "\r\n", "\uFEFF" + text + "\r\n"} {
		if parsed, err := Parse(saved); err != nil || parsed != made {
			t.Errorf("Parse(%q): %v", saved, err)
		}
	}
	if _, err := Parse(
		text[:len(text)-1],
	); !errors.Is(err, ErrMalformed) ||
		!strings.Contains(err.Error(), fmt.Sprint(len(text))) {
		t.Errorf("a cut token of %d characters gave %v", len(text), err)
	}
	if shown := fmt.Sprintf("%v %+v", made, &made); shown != marker+"... "+marker+"..." {
		t.Errorf("printed as %s", shown)
	}
	if New(Pin{1, 2, 3}).Hash() == made.Hash() {
		t.Error("two tokens have one hash")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(New(Pin{}).Reveal())
	f.Add(marker)
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse(text)
		if again, _ := Parse(parsed.Reveal()); err == nil && again != parsed {
			t.Errorf("%q does not survive being written out", text)
		}
	})
}

func FuzzParseRule(f *testing.F) {
	f.Add("readings:rw:gw-1/")
	f.Add("*:R:a:b")
	f.Fuzz(func(t *testing.T, text string) {
		rule, err := ParseRule(text)
		if again, _ := ParseRule(rule.String()); err == nil && again != rule {
			t.Errorf("%q gave %+v, then %+v", text, rule, again)
		}
	})
}

func TestBadRulesAreRefused(t *testing.T) {
	for _, text := range []string{"", "c", "c:x", ":r", "C:r", "_tokens:r", "c:r:", "c:r:\xff"} {
		if rule, err := ParseRule(text); err == nil {
			t.Errorf("%q gave %+v", text, rule)
		}
	}
}

func TestGrantNeverReachesSystemCollections(t *testing.T) {
	all := Rule{Collection: AnyCollection, Read: true, Write: true}
	for _, grant := range []Grant{{Admin: true}, {Rules: []Rule{all}}} {
		if !grant.Readable("_tokens").Empty() || !grant.Writable("_queue").Empty() ||
			!grant.Writable("c").Contains("a") {
			t.Errorf("%+v has the wrong reach", grant)
		}
	}
}

func TestScopesBehaveAsSets(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("aéè")), 0, 3, -1)
	rapid.Check(t, func(t *rapid.T) {
		prefixes := rapid.SliceOf(text).Draw(t, "prefixes")
		a, b, id := NewScope(prefixes...), NewScope(rapid.SliceOf(text).Draw(t, "others")...), text.Draw(t, "id")
		in := slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(id, p) })
		both := a.Intersect(b)
		if a.Contains(id) != in || both.Contains(id) != (in && b.Contains(id)) ||
			a.Covers(b) != slices.Equal(both, b) || in && !strings.HasPrefix(id, a.CommonPrefix()) {
			t.Errorf("%q and %q disagree on %q", a, b, id)
		}
	})
}

// Dial connects to nothing, so these hosts are never contacted.
func TestDialRefusesPlainHTTPOffLoopback(t *testing.T) {
	text := New(Pin{}).Reveal()
	for url, refused := range map[string]bool{
		"http://hub.test": true, "HTTP://192.0.2.1:7380": true, "http://127.0.0.1.test": true, "http://localhost.test": true,
		"http://localhost:7380/": false, "http://127.0.0.2": false, "http://[::1]:7380": false, "https://hub.test": false,
	} {
		if _, err := Dial(url, text, DialOptions{}); errors.Is(err, ErrPlainHTTP) != refused || !refused && err != nil {
			t.Errorf("%s: %v", url, err)
		}
		if _, err := Dial(url, text, DialOptions{InsecureHTTP: true}); err != nil {
			t.Errorf("%s, when allowed: %v", url, err)
		}
	}
	for _, url := range []string{"hub.test:7380", "ftp://hub.test", "https://me:hunter2@hub.test"} {
		if _, err := Dial(url, text, DialOptions{}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestTokenGoesToItsOwnNodeOnly(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token reached another server")
		}
	}))
	defer other.Close()
	node := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer node.Close()
	link, err := Dial(node.URL, New(Pin{}).Reveal(), DialOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for url, status := range map[string]int{node.URL: http.StatusTemporaryRedirect, other.URL: http.StatusOK} {
		response, err := link.Client.Get(url)
		if err != nil || response.StatusCode != status {
			t.Fatalf("got %v, %v", response, err)
		}
		defer response.Body.Close()
	}
}
