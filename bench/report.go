package main

import "fmt"

// note prints a figure that has no target.
func note(what, format string, args ...any) {
	fmt.Printf("  %-48s %s\n", what, fmt.Sprintf(format, args...))
}

// atLeast prints a figure, often a ratio to a peer, beside the least that it should be.
func atLeast(what string, got, target float64, unit string) {
	note(what, "%.2f%s (target: at least %g%[2]s) %[4]s", got, unit, target, verdict(got >= target))
}

// atMost prints a figure beside the most that it should be.
func atMost(what string, got, target float64, unit string) {
	note(what, "%.2f%s (target: at most %g%[2]s) %[4]s", got, unit, target, verdict(got <= target))
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}
