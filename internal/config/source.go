package config

// Source is a platform to poll.
type Source struct{}
