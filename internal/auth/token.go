// Package auth defines access tokens: their text, what they grant, and the
// connection that their holder makes. It touches no store, so clients can use
// it; package keyring keeps a node's tokens.
package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"strings"
)

// marker names the format, and lets secret scanners recognise a token.
const marker = "syncline1_"

const secretSize = 22

// ErrMalformed reports text that is not a token. It never quotes the text.
var ErrMalformed = errors.New(`not a Syncline token: it starts with "` + marker +
	`" and is 82 characters long; copy the whole line that "syncline token create" printed`)

// A Pin identifies a node's own TLS key: the SHA-256 of its public part, in
// the SubjectPublicKeyInfo encoding.
type Pin [sha256.Size]byte

// String spells the pin as curl's --pinnedpubkey takes it.
func (p Pin) String() string {
	return "sha256//" + base64.StdEncoding.EncodeToString(p[:])
}

// A Token proves its holder to a node, and, by the pin, the node to its holder.
type Token struct {
	secret [secretSize]byte
	pin    Pin
}

// New makes a random token for the node that has the given pin.
func New(pin Pin) Token {
	t := Token{pin: pin}
	rand.Read(t.secret[:])
	return t
}

// Parse reads a token's text. What a file adds around it, such as a final
// newline, is ignored.
func Parse(text string) (Token, error) {
	encoded, marked := strings.CutPrefix(strings.Trim(text, " \t\r\n\uFEFF"), marker)
	raw, err := base64.RawURLEncoding.DecodeString(encoded)
	if !marked || err != nil || len(raw) != secretSize+len(Pin{}) {
		return Token{}, ErrMalformed
	}
	return Token{secret: [secretSize]byte(raw), pin: Pin(raw[secretSize:])}, nil
}

// Reveal returns the text that the holder presents. It is a secret.
func (t Token) Reveal() string {
	return marker + base64.RawURLEncoding.EncodeToString(append(t.secret[:], t.pin[:]...))
}

// String hides the secret, so that a token in a log gives nothing away.
func (Token) String() string { return marker + "..." }

// Hash is what a node stores of the token. The secret is long and random, so
// a slow hash would add nothing.
func (t Token) Hash() string {
	sum := sha256.Sum256([]byte(t.Reveal()))
	return hex.EncodeToString(sum[:])
}
