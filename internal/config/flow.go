package config

// Flow is a graph of local services.
type Flow struct{}
