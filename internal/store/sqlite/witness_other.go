//go:build !linux

package sqlite

import "crypto/rand"

var processID = rand.Text()

// fileIdentity has no boot id to go by here, so continuity ends with the process.
func fileIdentity(string) (string, error) { return processID, nil }
