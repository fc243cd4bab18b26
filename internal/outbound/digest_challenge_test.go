package outbound

import (
	"testing"

	"github.com/syncline/syncline/internal/config"
)

// The values are those of RFC 7616, section 3.9.1.
func TestTheDigestsOfTheStandard(t *testing.T) {
	for algorithm, want := range map[string]string{
		"MD5":     "8ca523f5e9506fed4657c9700eebdbec",
		"SHA-256": "753927fa0e85d155564e2e272a28d1802ca10daf4496794697cf8db5856cb6c1",
	} {
		offers := parseOffers(`Digest realm="http-auth@example.org", qop="auth, auth-int", algorithm=` + algorithm +
			`, nonce="7ypf/xlj9XXwfDPEoM4URrv/xwf94BcCAzFZH4GiTo0v"`)
		asked := firstChallenge(offers, "f2/wE4q74E6zIJEtWaHKaf5wv/H5QzzpXusqGemxURZJ")
		_, proof := asked.answer(&config.Basic{User: "Mufasa", Password: "Circle of Life"}, "GET", "/dir/index.html")
		if proof != want {
			t.Errorf("%s: got %s", algorithm, proof)
		}
	}
}
