package config

// Listen says where serve listens.
type Listen struct{}
