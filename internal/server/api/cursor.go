package api

import (
	"encoding/base64"
	"strings"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/store"
)

// A cursor is a place in a log, with the ids that its reader has been shown up
// to there. It grants nothing: a forged one only makes its own reader skip.
type cursor struct {
	position store.Position
	scope    auth.Scope
}

// String needs no escaping in a URL.
func (c cursor) String() string {
	parts := []string{c.position.String()}
	for _, prefix := range c.scope {
		parts = append(parts, base64.RawURLEncoding.EncodeToString([]byte(prefix)))
	}
	return strings.Join(parts, "~") + "~1"
}

func parseCursor(text string) (cursor, error) {
	malformed := rest.BadRequest("after must be the cursor of an earlier page, not %.80q", text)
	body, versioned := strings.CutSuffix(text, "~1")
	parts := strings.Split(body, "~")
	position, err := store.ParsePosition(parts[0])
	if !versioned || err != nil {
		return cursor{}, malformed
	}
	var prefixes []string
	for _, part := range parts[1:] {
		prefix, err := base64.RawURLEncoding.DecodeString(part)
		if err != nil {
			return cursor{}, malformed
		}
		prefixes = append(prefixes, string(prefix))
	}
	return cursor{position: position, scope: auth.NewScope(prefixes...)}, nil
}
