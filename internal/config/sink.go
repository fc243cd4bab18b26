package config

// Sink is a system to deliver to.
type Sink struct{}
