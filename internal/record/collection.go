package record

import (
	"fmt"
	"regexp"
	"strings"
)

// maxNameBytes leaves room for a suffix in a file or table name.
const maxNameBytes = 100

var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]*$`)

// CheckCollection reports why name cannot be a user's collection.
func CheckCollection(name string) error {
	if !validName.MatchString(name) || len(name) > maxNameBytes {
		return fmt.Errorf(
			"%q is not a collection name: use up to %d of a-z, 0-9, - and _, starting with a letter or digit", name,
			maxNameBytes,
		)
	}
	return nil
}

// IsSystem reports whether a collection holds the node's own state, which is
// never listed, served or synced.
func IsSystem(name string) bool { return strings.HasPrefix(name, "_") }
