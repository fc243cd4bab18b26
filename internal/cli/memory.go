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
	// In a heap this large, as a hub's, time matters more than memory. But a collection
	// takes time only for what holds pointers, and none for the bytes of a large response.
	largeHeap, largeGrowth = 40 << 20, 80
)

// paceCollector sets the collector's goal anew after each collection, unless GOGC has set it.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	live, scannable := max(samples[0].Value.Uint64(), 1), samples[1].Value.Uint64()
	growth := min(max(100*headroom/live, leastGrowth), mostGrowth)
	if live > largeHeap {
		growth = max(leastGrowth*largeHeap, largeGrowth*min(scannable, live))/live + 1
	}
	debug.SetGCPercent(int(growth))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}
