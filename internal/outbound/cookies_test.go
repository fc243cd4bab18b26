package outbound_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func loginAt(server string) string {
	return fmt.Sprintf("auth: {login: {url: '%s/auth/login', form: {user: ops}}}", server)
}

func TestTheCookiesOfALogin(t *testing.T) {
	for set, want := range map[string]string{
		"s=old; Path=/\ns=new; Path=/":                          "s=new",
		"s=deleted; Max-Age=0\ns=new":                           "s=new",
		"a=1\ns=new\na=; Expires=Thu, 01 Jan 1998 00:00:00 GMT": "s=new",
		`s="a=b c"` + "\nt=x,y":                                 `s="a=b c"; t=x,y`,
		"s=rows; Path=/api\ns=pages; Path=/auth":                "s=rows",
		"s=1; Path=/auth; Domain=login.example; Secure":         "s=1",
	} {
		issuer := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header()["Set-Cookie"] = strings.Split(set, "\n")
		})
		platform := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("Cookie")) })
		if got := mustGet(t, ask(t, platform+"/api/rows", loginAt(issuer))); got != want {
			t.Errorf("%q: sent %s, want %s", set, got, want)
		}
	}
}

func TestEveryResponseMayReplaceACookie(t *testing.T) {
	// Each response ends the session that its request came with.
	var session, logins int
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/auth/login" {
			logins++
		} else if r.Header.Get("Cookie") != fmt.Sprint("s=", session) {
			t.Errorf("%s came with %q in session %d", r.URL, r.Header.Get("Cookie"), session)
		}
		session++
		w.Header().Set("Set-Cookie", fmt.Sprint("s=", session))
		switch r.URL.Path {
		case "/auth/login":
			http.Redirect(w, r, "/missing", http.StatusFound)
		case "/missing":
			http.NotFound(w, r)
		case "/api/old":
			http.Redirect(w, r, "/api/v2/rows", http.StatusMovedPermanently)
		default:
			fmt.Fprint(w, "rows")
		}
	})
	request := ask(t, server+"/api/old", loginAt(server))
	for range 3 {
		mustGet(t, request)
	}
	if logins != 1 || session != 8 {
		t.Errorf("%d logins among %d requests", logins, session)
	}
}

func TestACookieStaysASecret(t *testing.T) {
	other := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the other host got %s", r.URL) })
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/auth/login":
			w.Header().Set("Set-Cookie", "s=hunter-one")
		case "/moved":
			http.Redirect(w, r, other+"/hunter-one", http.StatusFound)
		default:
			w.Header().Set("Set-Cookie", "s=hunter-two")
			http.Error(w, "hunter-one is now hunter-two", http.StatusBadRequest)
		}
	})
	_, err := ask(t, server+"/moved", loginAt(server))()
	wantError(t, err, "another host")
	_, err = ask(t, server+"/echo", loginAt(server))()
	wantError(t, err, "*** is now ***")
}
