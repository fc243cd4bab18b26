package store

import "fmt"

// FormatVersion numbers the stored format: the back ends' tables, the encoding
// of Row.Meta and that of every cursor. Each store records the one it is in.
const FormatVersion = 1

// CheckFormat refuses a store that a later release wrote.
func CheckFormat(where string, version int64) error {
	if version > FormatVersion {
		return fmt.Errorf("%s is in format %d, and this release reads formats up to %d: upgrade Syncline",
			where, version, FormatVersion)
	}
	return nil
}
