package outbound

import (
	"cmp"
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/syncline/syncline/internal/config"
)

var (
	digestHashes = map[string]func() hash.Hash{"MD5": md5.New, "SHA-256": sha256.New, "SHA-512-256": sha512.New512_256}
	// authPart matches a scheme, or a parameter with its value in quotes or bare.
	authPart   = regexp.MustCompile(`([^\s,=]+)(\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?`)
	quotedPair = regexp.MustCompile(`\\(.)`)
	quoter     = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// An offer is a scheme that a server accepts, with its parameters by their names in lower case.
type offer struct {
	scheme string
	params map[string]string
}

// offersIn reads the WWW-Authenticate headers, each of which may hold several offers.
func offersIn(header http.Header) []offer {
	return parseOffers(strings.Join(header.Values("WWW-Authenticate"), ","))
}

func parseOffers(text string) []offer {
	var offers []offer
	for _, part := range authPart.FindAllStringSubmatch(text, -1) {
		name, hasValue, value := part[1], part[2] != "", quotedPair.ReplaceAllString(part[3], "$1")+part[4]
		if !hasValue {
			offers = append(offers, offer{scheme: name, params: map[string]string{}})
		} else if len(offers) > 0 {
			offers[len(offers)-1].params[strings.ToLower(name)] = value
		}
	}
	return offers
}

// A challenge is an offer of digest authentication (RFC 7616) that can be answered.
type challenge struct {
	offer
	newHash func() hash.Hash
	// perSession marks the algorithms whose names end in -sess.
	perSession bool
	// clientNonce stays the same for all answers, since a -sess key is made from the first.
	clientNonce string
	answers     atomic.Uint32
}

// firstChallenge returns the one that the server prefers, or nil if none can be answered.
func firstChallenge(offers []offer, clientNonce string) *challenge {
	for _, o := range offers {
		algorithm, perSession := strings.CutSuffix(strings.ToUpper(cmp.Or(o.params["algorithm"], "MD5")), "-SESS")
		protections := strings.Fields(strings.ReplaceAll(strings.ToLower(o.params["qop"]), ",", " "))
		newHash := digestHashes[algorithm]
		usable := newHash != nil && (len(protections) == 0 || slices.Contains(protections, "auth"))
		if strings.EqualFold(o.scheme, "Digest") && usable {
			return &challenge{offer: o, newHash: newHash, perSession: perSession, clientNonce: clientNonce}
		}
	}
	return nil
}

// successor returns the challenge with the next nonce that a response names, or nil.
func (c *challenge) successor(header http.Header) *challenge {
	nonce := parseOffers("Digest, " + header.Get("Authentication-Info"))[0].params["nextnonce"]
	if nonce == "" || nonce == c.params["nonce"] {
		return nil
	}
	next := offer{scheme: c.scheme, params: maps.Clone(c.params)}
	next.params["nonce"] = nonce
	return firstChallenge([]offer{next}, c.clientNonce)
}

func (c *challenge) isSame(other *challenge) bool {
	return c != nil && other != nil &&
		c.params["nonce"] == other.params["nonce"] && c.params["realm"] == other.params["realm"]
}

func (c *challenge) says(flag string) bool { return strings.EqualFold(c.params[flag], "true") }

func (c *challenge) hash(parts ...string) string {
	return hex.EncodeToString(sum(c.newHash(), []byte(strings.Join(parts, ":"))))
}

// answer returns the Authorization header of one request, and the proof within it.
func (c *challenge) answer(account *config.Basic, method, uri string) (header, proof string) {
	user, realm, nonce := account.User, c.params["realm"], c.params["nonce"]
	key := c.hash(user, realm, account.Password.Reveal())
	if c.perSession {
		key = c.hash(key, nonce, c.clientNonce)
	}
	if c.says("userhash") {
		user = c.hash(user, realm)
	}
	quoted := func(name, value string) string { return name + `="` + quoter.Replace(value) + `"` }
	fields := []string{quoted("username", user), quoted("realm", realm), quoted("nonce", nonce), quoted("uri", uri)}
	if algorithm := c.params["algorithm"]; algorithm != "" {
		fields = append(fields, "algorithm="+algorithm)
	}
	if c.params["qop"] != "" {
		count := fmt.Sprintf("%08x", c.answers.Add(1))
		proof = c.hash(key, nonce, count, c.clientNonce, "auth", c.hash(method, uri))
		fields = append(fields, "qop=auth", "nc="+count)
	} else {
		proof = c.hash(key, nonce, c.hash(method, uri))
	}
	if c.params["qop"] != "" || c.perSession {
		fields = append(fields, quoted("cnonce", c.clientNonce))
	}
	fields = append(fields, quoted("response", proof))
	if opaque, given := c.params["opaque"]; given {
		fields = append(fields, quoted("opaque", opaque))
	}
	if c.says("userhash") {
		fields = append(fields, "userhash=true")
	}
	return "Digest " + strings.Join(fields, ", "), proof
}
