package outbound

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
)

// A cookieJar holds the cookies of one login. The configuration says which host
// gets them, so their Domain and Secure do not count, and their Path only chooses
// among those of one name. A nil jar keeps nothing.
type cookieJar struct {
	byPath, byName *cookiejar.Jar
}

func newCookieJar() *cookieJar {
	// New never fails.
	byPath, _ := cookiejar.New(nil)
	byName, _ := cookiejar.New(nil)
	return &cookieJar{byPath: byPath, byName: byName}
}

// inJar returns the address under which a path's cookies are filed.
func inJar(path string) *url.URL { return &url.URL{Scheme: "https", Host: "platform", Path: path} }

// update applies the Set-Cookie headers of a response, in order.
func (j *cookieJar) update(resp *Response, secrets *secrets) {
	if j == nil {
		return
	}
	for _, cookie := range (&http.Response{Header: resp.Header}).Cookies() {
		secrets.cookies = append(secrets.cookies, cookie)
		cookie.Domain = ""
		j.byPath.SetCookies(inJar("/"), []*http.Cookie{cookie})
		cookie.Path = "/"
		j.byName.SetCookies(inJar("/"), []*http.Cookie{cookie})
	}
}

// cookiesFor returns the cookies of a request for target.
func (j *cookieJar) cookiesFor(target *url.URL) []*http.Cookie {
	cookies := j.byPath.Cookies(inJar(target.Path))
	chosen := map[string]bool{}
	for _, cookie := range cookies {
		chosen[cookie.Name] = true
	}
	for _, cookie := range j.byName.Cookies(inJar("/")) {
		if !chosen[cookie.Name] {
			cookies = append(cookies, cookie)
		}
	}
	return cookies
}

func cookieHeader(cookies []*http.Cookie) string {
	pairs := make([]string, len(cookies))
	for i, cookie := range cookies {
		// Cookie.String would also quote a value that came bare, if it has a space or a comma.
		pairs[i] = cookie.Name + "=" + cookie.Value
		if cookie.Quoted {
			pairs[i] = cookie.Name + `="` + cookie.Value + `"`
		}
	}
	return strings.Join(pairs, "; ")
}
