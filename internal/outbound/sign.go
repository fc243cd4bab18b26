package outbound

import (
	"bytes"
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/jq"
)

var hashes = map[string]func() hash.Hash{"md5": md5.New, "sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}

// sign adds the values of cfg.Send, those without the signature first so that
// they are signed too, and returns the signature.
func (m *message) sign(cfg *config.Sign, token string) (string, error) {
	now := time.Now().UTC()
	values := []string{
		"{timestamp}", strconv.FormatInt(now.Unix(), 10),
		"{timestamp_ms}", strconv.FormatInt(now.UnixMilli(), 10),
		"{time}", now.Format(time.RFC3339),
		"{date}", now.Format(http.TimeFormat),
		"{nonce}", rand.Text(),
		"{token}", token,
	}
	signed := func(template string) bool { return strings.Contains(template, "{signature}") }
	unsigned := func(template string) bool { return !signed(template) }
	if err := m.place(cfg.Send, strings.NewReplacer(values...), unsigned); err != nil {
		return "", err
	}

	params := m.params()
	for name, template := range cfg.Send.Query {
		if signed(template) {
			params.Del(name) // A next link may carry the signature of the page before.
		}
	}
	var pairs, joined []string
	for _, name := range slices.Sorted(maps.Keys(params)) {
		for _, value := range params[name] {
			pairs, joined = append(pairs, name+"="+value), append(joined, name+value)
		}
	}
	text := strings.NewReplacer(append(slices.Clip(values),
		"{secret}", string(cfg.Secret),
		"{method}", m.method,
		"{host}", m.url.Host,
		"{path}", m.url.EscapedPath(),
		"{query}", m.url.RawQuery,
		"{sorted_query}", params.Encode(),
		"{params}", strings.Join(pairs, "&"),
		"{params_joined}", strings.Join(joined, ""),
		"{body}", string(m.body),
		"{body_md5}", hex.EncodeToString(sum(md5.New(), m.body)),
		"{body_sha256}", hex.EncodeToString(sum(sha256.New(), m.body)),
	)...).Replace(cfg.Message)

	signature := digest(cfg, text)
	return signature, m.place(cfg.Send, strings.NewReplacer(append(values, "{signature}", signature)...), signed)
}

// params returns the query's parameters, with the fields of a form or JSON body.
func (m *message) params() url.Values {
	params := m.url.Query()
	if m.hasForm() {
		form, _ := url.ParseQuery(string(m.body)) // A server skips a malformed pair too.
		maps.Copy(params, form)
	} else if isJSON(m.body) {
		for name, value := range jq.Members(bytes.TrimSpace(m.body)) {
			text, err := jq.Text(value)
			if err != nil {
				text = string(value) // An array or an object is signed as it is written.
			}
			params.Set(string(name), text)
		}
	}
	return params
}

func digest(cfg *config.Sign, text string) string {
	name, keyed := strings.CutPrefix(cfg.Algorithm, "hmac-")
	h := hashes[name]()
	if keyed {
		h = hmac.New(hashes[name], []byte(cfg.Secret))
	}
	raw := sum(h, []byte(text))
	switch cfg.Encoding {
	case "base64":
		return base64.StdEncoding.EncodeToString(raw)
	case "HEX":
		return strings.ToUpper(hex.EncodeToString(raw))
	}
	return hex.EncodeToString(raw)
}

func sum(h hash.Hash, data []byte) []byte {
	h.Write(data)
	return h.Sum(nil)
}
