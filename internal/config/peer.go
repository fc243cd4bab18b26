package config

// Peer is a node to sync with.
type Peer struct{}
