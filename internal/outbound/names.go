package outbound

// NamesSecret reports whether a parameter or a header of this name is taken to
// carry a secret.
func NamesSecret(name string) bool { return secretName.MatchString(name) }
