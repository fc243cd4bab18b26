package config

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/record"
)

// DefaultHeartbeat stays under the minute after which many proxies close a silent connection.
const DefaultHeartbeat = Duration(55 * time.Second)

// Peer is a node that this one dials and syncs with.
type Peer struct {
	// Where the peer listens, such as https://hub.example:7380.
	URL string `yaml:"url"`
	// A token that the peer issued.
	Token Secret `yaml:"token"`
	// A file that holds the token, in place of token.
	TokenFile Path `yaml:"token_file"`
	// What to sync, by collection; "*" stands for every other one. Default: all that the token allows.
	Collections Named[PeerCollection] `yaml:"collections"`
	// How often the peer shows an idle link to be alive. Default 55s; 100ms to 30m.
	Heartbeat Duration `yaml:"heartbeat"`
	// Allows http:// to another machine, which exposes the token and the data.
	InsecureHTTP bool `yaml:"insecure_http"`
	// PEM authorities to trust in place of the system's, where a proxy ends TLS.
	CAFile Path `yaml:"ca_file"`
	// A pinned certificate, where a proxy ends TLS.
	TLS PeerTLS `yaml:"tls"`
}

// PeerTLS says which certificates a peer may show in place of the key that its token pins.
type PeerTLS struct {
	// The SHA-256 fingerprint of the proxy's certificate, or several. No authority is then trusted.
	Pin []Fingerprint `yaml:"pin"`
}

// Direction says which way records go, seen from the node that dials.
type Direction string

// The directions.
const (
	Both Direction = "both"
	Push Direction = "push"
	Pull Direction = "pull"
)

// PeerCollection says what part of a collection is synced.
type PeerCollection struct {
	// push, pull or both. Default both, as far as the token allows.
	Direction Direction `yaml:"direction,shorthand"`
	// Only ids that start with this; {node} stands for the node's name.
	Prefix string `yaml:"prefix"`
}

// SetDefaults implements the loader's hook.
func (p *Peer) SetDefaults() { p.Heartbeat = DefaultHeartbeat }

// Validate implements the loader's hook.
func (p *Peer) Validate() error {
	secure := strings.HasPrefix(strings.ToLower(strings.TrimSpace(p.URL)), "https://")
	return errors.Join(
		mustBeGiven(p.URL, "url"),
		refuse((p.Token == "") == (p.TokenFile == ""), "give either token or token_file", "token"),
		refuse(len(p.TLS.Pin) > 0 && !secure, "needs a URL that starts with https://", "tls"),
		refuse(
			p.Collections != nil && len(p.Collections) == 0, "is empty; leave it out to sync all that the token allows",
			"collections",
		),
		At(checkCollectionNames(p.Collections), "collections"),
		At(CheckHeartbeat(p.Heartbeat), "heartbeat"),
	)
}

// CheckHeartbeat reports a heartbeat that a peer would not keep to.
func CheckHeartbeat(d Duration) error {
	if d.Std() < MinHeartbeat || d.Std() > MaxHeartbeat {
		return fmt.Errorf("must be from %s to %s", Duration(MinHeartbeat), Duration(MaxHeartbeat))
	}
	return nil
}

// The range of a heartbeat.
const (
	MinHeartbeat = 100 * time.Millisecond
	MaxHeartbeat = 30 * time.Minute
)

// SetDefaults implements the loader's hook.
func (c *PeerCollection) SetDefaults() { c.Direction = Both }

// Validate implements the loader's hook.
func (c *PeerCollection) Validate() error {
	return errors.Join(
		At(OneOf(c.Direction, Push, Pull, Both), "direction"),
		refuse(
			c.Prefix != "" && record.CheckID(c.Prefix) != nil,
			fmt.Sprintf("must be UTF-8 text of up to %d bytes", record.MaxIDBytes), "prefix",
		),
	)
}

// IDPrefix returns the prefix as it applies on the named node.
func (c PeerCollection) IDPrefix(node string) string {
	return strings.ReplaceAll(c.Prefix, "{node}", node)
}
