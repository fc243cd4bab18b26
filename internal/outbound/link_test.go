package outbound_test

import (
	"net/http"
	"strings"
	"testing"
)

func TestNextLink(t *testing.T) {
	for lines, want := range map[string]string{
		`</2>; rel="next"`:                                     "/2",
		`</2>;rel=next`:                                        "/2",
		`</2> ; rel = "next"`:                                  "/2",
		`</2>; REL=Next ; type=text/csv`:                       "/2",
		`</2>; rel='next'`:                                     "/2",
		`</2>; rel="last next"`:                                "/2",
		`</2>; crossorigin; rel="next last"`:                   "/2",
		`</2>; title="level < 5, \"or\" > 9"; rel="next"`:      "/2",
		`</2>; title*=UTF-8'de'n%c3%a4chste; rel=next`:         "/2",
		`</0>; rel=prev,, </2?a=1,2;rel=x>; rel=next`:          "/2?a=1,2;rel=x",
		`</0>; rel=prev </2>; rel=next`:                        "/2",
		"</0>; title=\"open\n</2>; rel=next\n</3>; rel=next":   "/2",
		`</old>; rel="next-archive", </2>; rel="next"`:         "/2",
		`</2>; rel=next; anchor="/rows"`:                       "/2",
		`</2>; rel=next; anchor="/other"`:                      "",
		`</2>; rel=next; anchor="#part"`:                       "",
		`</old>; rel="next-archive"`:                           "",
		`</0>; rel="https://example.org/next"`:                 "",
		`</0>; rel=prev; rel=next`:                             "",
		`</0>; rev=next`:                                       "",
		`</0>; rel=prev; title="see </2>; rel=next, or stop."`: "",
		`rel=next`: "",
	} {
		server := serve(
			t, func(w http.ResponseWriter, _ *http.Request) { w.Header()["Link"] = strings.Split(lines, "\n") },
		)
		resp, err := ask(t, server+"/rows", "")()
		if err != nil {
			t.Fatal(err)
		}
		if got := resp.NextLink(); got != want {
			t.Errorf("%s: got %q, want %q", lines, got, want)
		}
	}
}
