// Package version names this build.
package version

import "runtime/debug"

// release is set by the linker in a release build.
var release string

// String returns the release, such as v1.0.0, or what the Go toolchain recorded
// of the source.
func String() string {
	if build, ok := debug.ReadBuildInfo(); ok && release == "" {
		return build.Main.Version
	}
	return release
}
