package outbound

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/config"
)

// sendAuthorized sends m, which its caller has paced, with every configured credential.
func (c *Client) sendAuthorized(ctx context.Context, m message, g grant, secrets *secrets) (*Response, error) {
	repeated := false
	send := func(asked *challenge) (*Response, error) {
		if repeated {
			if err := c.pace(ctx); err != nil {
				return nil, err
			}
		}
		repeated = true
		signed, err := c.authorize(m, g.tokenFor(m.url, secrets), secrets)
		if err != nil {
			return nil, err
		}
		if asked != nil {
			header, proof := asked.answer(c.auth.Digest, signed.method, signed.url.RequestURI())
			signed.header.Set("Authorization", header)
			secrets.add(proof)
		}
		resp, err := c.exchange(ctx, c.trusted, signed)
		if err != nil {
			return nil, err
		}
		g.cookies.update(resp, secrets)
		return resp, nil
	}
	if c.auth.Digest == nil {
		return send(nil)
	}
	return c.digests.of(m.url.Host).do(ctx, send)
}

// authorize returns a copy of m that carries every credential but a digest.
func (c *Client) authorize(m message, token string, secrets *secrets) (message, error) {
	target := *m.url
	m.url, m.header = &target, m.header.Clone()
	if user := target.User; user != nil {
		password, _ := user.Password()
		m.header.Set("Authorization", "Basic "+basicCredentials(user.Username(), password))
		target.User = nil
	}
	a := c.auth
	if a.Basic != nil {
		m.header.Set("Authorization", "Basic "+basicCredentials(a.Basic.User, string(a.Basic.Password)))
	}
	if a.Bearer != "" {
		m.header.Set("Authorization", "Bearer "+string(a.Bearer))
	}
	if key := a.APIKey; key != nil && key.Query != "" {
		target.RawQuery = setParam(target.RawQuery, key.Query, string(key.Value))
	} else if key != nil {
		m.header.Set(cmp.Or(key.Header, "X-API-Key"), string(key.Value))
	}
	if token != "" && c.session != nil {
		if err := m.place(c.session.send, strings.NewReplacer("{token}", token), anyValue); err != nil {
			return m, err
		}
	}
	if a.Sign != nil {
		signature, err := m.sign(a.Sign, token)
		secrets.add(signature)
		return m, err
	}
	return m, nil
}

func anyValue(string) bool { return true }

// place fills in and adds those values of p that want accepts.
func (m *message) place(p config.Placement, fill *strings.Replacer, want func(template string) bool) error {
	for name, template := range p.Headers {
		if want(template) {
			m.header.Set(name, fill.Replace(template))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Query)) {
		if want(p.Query[name]) {
			m.url.RawQuery = setParam(m.url.RawQuery, name, fill.Replace(p.Query[name]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Fields)) {
		if want(p.Fields[name]) && m.method != "GET" {
			if err := m.addField(name, fill.Replace(p.Fields[name])); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *message) hasForm() bool {
	return strings.HasPrefix(m.header.Get("Content-Type"), config.FormType)
}

// addField adds a text field to a form or to a JSON object.
func (m *message) addField(name, value string) error {
	if len(m.body) == 0 && m.header.Get("Content-Type") == "" {
		m.header.Set("Content-Type", config.FormType)
	}
	if m.hasForm() {
		m.body = []byte(setParam(string(m.body), name, value))
		return nil
	}
	members, isObject := bytes.CutPrefix(bytes.TrimSpace(m.body), []byte("{"))
	if !isObject {
		return errors.New("send.fields needs a body that is a form or a JSON object")
	}
	field, err := json.Marshal(map[string]string{name: value})
	field = field[:len(field)-1]
	if !bytes.HasPrefix(bytes.TrimSpace(members), []byte("}")) {
		field = append(field, ',')
	}
	m.body = slices.Concat(field, members)
	return err
}

// setParam sets one parameter of a query or form. The others keep their order
// and spelling, which some servers depend on.
func setParam(query, name, value string) string {
	prefix := url.QueryEscape(name) + "="
	pairs := slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		return pair == "" || strings.HasPrefix(pair, prefix) || strings.HasPrefix(pair, name+"=")
	})
	return strings.Join(append(pairs, prefix+url.QueryEscape(value)), "&")
}
