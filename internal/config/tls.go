package config

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"regexp"
)

// TLS says how a server's certificate is checked, and which one is shown to it.
type TLS struct {
	// A private CA to trust, beside the system's.
	CA Path `yaml:"ca"`
	// The SHA-256 fingerprint of the server's certificate, or several. No other certificate is then accepted.
	Pin []Fingerprint `yaml:"pin"`
	// A client certificate.
	Cert Path `yaml:"cert"`
	// The client certificate's private key.
	Key Path `yaml:"key"`
	// The name that the server's certificate must have. Default: the host.
	ServerName string `yaml:"server_name"`
}

// Validate implements the loader's hook.
func (t *TLS) Validate() error {
	if (t.Cert == "") != (t.Key == "") {
		return errors.New("cert and key go together")
	}
	return nil
}

// FingerprintCommand prints the Fingerprint of a certificate file.
const FingerprintCommand = "openssl x509 -noout -fingerprint -sha256 -in CERTIFICATE.pem"

// A Fingerprint is the SHA-256 of a whole certificate.
type Fingerprint [sha256.Size]byte

// fingerprintDecoration matches the label that tools print, and what they put between digits.
var fingerprintDecoration = regexp.MustCompile(`(?i)^\s*sha2?-?256(\s+fingerprint)?\s*[=:]?|[\s:-]`)

// UnmarshalText implements encoding.TextUnmarshaler.
func (f *Fingerprint) UnmarshalText(text []byte) error {
	sum, err := hex.DecodeString(fingerprintDecoration.ReplaceAllString(string(text), ""))
	if err != nil || len(sum) != len(f) {
		return errors.New("must be a SHA-256 fingerprint of 64 hex digits, as printed by: " + FingerprintCommand)
	}
	*f = Fingerprint(sum)
	return nil
}
