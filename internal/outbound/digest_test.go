package outbound_test

import (
	"crypto/md5"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
)

const digestKeys = "auth: {digest: {user: ops, password: hunter2}}"

// A digestServer takes only its newest nonce, and only counts that rise.
type digestServer struct {
	algorithm string
	// life is the number of requests that a nonce serves.
	life int
	// announces makes it name the next nonce as the last one expires.
	announces bool

	mu                       sync.Mutex
	nonce, uses              int
	count                    int64
	requests, wrongPasswords int
}

var digestField = regexp.MustCompile(`(\w+)=(?:"([^"]*)"|([^, ]*))`)

func (s *digestServer) hash(parts ...string) string {
	text := []byte(strings.Join(parts, ":"))
	if strings.HasPrefix(s.algorithm, "MD5") {
		return fmt.Sprintf("%x", md5.Sum(text))
	}
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

func (s *digestServer) handle(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	got := map[string]string{}
	for _, field := range digestField.FindAllStringSubmatch(r.Header.Get("Authorization"), -1) {
		got[field[1]] = field[2] + field[3]
	}
	key := s.hash("ops", "meters, east", "hunter2")
	if strings.HasSuffix(s.algorithm, "-sess") {
		key = s.hash(key, got["nonce"], got["cnonce"])
	}
	proof := s.hash(key, got["nonce"], got["nc"], got["cnonce"], "auth", s.hash(r.Method, r.RequestURI))
	knowsPassword := got["response"] == proof && got["opaque"] == "o" && got["uri"] == r.RequestURI
	if len(got) > 0 && !knowsPassword {
		s.wrongPasswords++
	}
	count, _ := strconv.ParseInt(got["nc"], 16, 64)
	if !knowsPassword || got["nonce"] != strconv.Itoa(s.nonce) || count <= s.count {
		w.Header().Add("WWW-Authenticate", `Negotiate, Digest realm="x", nonce="y", algorithm=SHA-3`)
		w.Header().Add("WWW-Authenticate", fmt.Sprintf(
			`Basic realm="b", digest Realm = "meters, east", qop="auth-int, auth", `+
				`nonce="%d", opaque=o, algorithm=%s, stale=%t`,
			s.nonce, s.algorithm, knowsPassword))
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	s.count = count
	s.uses++
	if s.uses == s.life {
		s.nonce, s.uses, s.count = s.nonce+1, 0, 0
	}
	if s.announces {
		w.Header().Set("Authentication-Info", fmt.Sprintf(`qop=auth, nextnonce="%d"`, s.nonce))
	}
	_, _ = w.Write(body)
}

func TestDigestCostsOneRoundTripForEachNonce(t *testing.T) {
	for _, algorithm := range []string{"MD5", "MD5-sess", "SHA-256", "SHA-256-sess"} {
		for announces, challenges := range map[bool]int{false: 3, true: 1} {
			server := &digestServer{algorithm: algorithm, life: 10, announces: announces}
			request := ask(t, serve(t, server.handle)+"/a%20b?ids=1,2", "body: rows, "+digestKeys)
			for range 30 {
				if got := mustGet(t, request); got != "rows" {
					t.Fatalf("%s: got %q", algorithm, got)
				}
			}
			if server.requests != 30+challenges {
				t.Errorf("%s: %d round trips, want %d", algorithm, server.requests, 30+challenges)
			}
		}
	}
}

func TestDigestServesConcurrentRequests(t *testing.T) {
	for _, life := range []int{1, 7, 1000} {
		server := &digestServer{algorithm: "MD5", life: life}
		request := ask(t, serve(t, server.handle), digestKeys)
		var running sync.WaitGroup
		for range 8 {
			running.Go(func() {
				for range 25 {
					mustGet(t, request)
				}
			})
		}
		running.Wait()
	}
}

func TestAWrongDigestPasswordIsTriedOnce(t *testing.T) {
	server := &digestServer{algorithm: "MD5"}
	request := ask(t, serve(t, server.handle), "auth: {digest: {user: ops, password: wrong}}")
	for range 3 {
		_, err := request()
		wantError(t, err, "401")
	}
	if server.wrongPasswords != 3 {
		t.Errorf("3 requests tried the password %d times", server.wrongPasswords)
	}
}

func TestDigestNeverFallsBackToBasic(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if sent := r.Header.Get("Authorization"); sent != "" {
			t.Errorf("sent %s", sent)
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="meters"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	_, err := ask(t, server, digestKeys)()
	wantError(t, err, "offers Basic", "auth.digest")
}
