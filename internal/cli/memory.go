package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The heap may grow by about headroom between collections, within these
// percentages of what is live. Go's fixed 100% collects a small heap very often,
// and doubles what thousands of devices need on a small gateway.
const (
	headroom                = 6 << 20
	leastGrowth, mostGrowth = 30, 200
	// A heap this large is a hub's, whose time matters more than its memory.
	largeHeap, largeGrowth = 40 << 20, 80
)

// paceCollector sets the collector's goal anew after each collection, unless GOGC has set it.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	growth := 100 * headroom / max(live[0].Value.Uint64(), 1)
	if live[0].Value.Uint64() > largeHeap {
		growth = largeGrowth
	}
	debug.SetGCPercent(int(min(max(growth, leastGrowth), mostGrowth)))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}
