package metrics

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"strconv"
	"strings"
	"time"
)

// Metrics is one scrape in Prometheus's text format. It is written here
// because Prometheus's own client brings protocol buffers, whose start-up
// costs every node megabytes whether or not anyone scrapes it.
type Metrics struct {
	text   []byte
	family string
}

// Family starts a metric, whose samples must follow. A name that ends in _total is a counter's.
func (m *Metrics) Family(name, help string) *Metrics {
	kind := "gauge"
	if strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	m.family, m.text = name, fmt.Appendf(m.text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
	return m
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// Sample adds a value to the current family. Labels are names and values in turn.
func (m *Metrics) Sample(value float64, labels ...string) {
	m.text = append(m.text, m.family...)
	opening := '{'
	for i := 0; i < len(labels); i, opening = i+2, ',' {
		m.text = fmt.Appendf(m.text, `%c%s="%s"`, opening, labels[i], labelEscaper.Replace(labels[i+1]))
	}
	if len(labels) > 0 {
		m.text = append(m.text, '}')
	}
	m.text = append(strconv.AppendFloat(append(m.text, ' '), value, 'f', -1, 64), '\n')
}

// Flag is the value of a metric that says yes or no.
func Flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

// Timestamp is the value of a metric that says when; 0 for never.
func Timestamp(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.UnixMilli()) / 1000
}

var started = time.Now()

func (m *Metrics) addProcess() {
	// By the monotonic clock, so that a wall clock set since does not look like a restart long ago.
	start := time.Now().Add(-time.Since(started)).Round(time.Second)
	m.Family("process_start_time_seconds", "When the process started.").Sample(Timestamp(start))
	m.Family("go_goroutines", "Goroutines that exist.").Sample(float64(runtime.NumGoroutine()))
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(memory)
	m.Family("syncline_memory_bytes", "Memory that the Go runtime holds.").
		Sample(float64(memory[0].Value.Uint64() - memory[1].Value.Uint64()))
}
