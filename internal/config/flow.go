package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"
)

// Limits of one flow.
const (
	maxServices    = 100_000
	maxParallel    = 1024
	maxFlowHistory = 10_000
)

var serviceName = regexp.MustCompile(`^[\pL\pN][\pL\pN_.-]*$`)

// Flow is a graph of local services.
type Flow struct {
	// When a service may start: dataflow or partition. Default dataflow.
	Mechanism Mechanism `yaml:"mechanism"`
	// What starts a run under serve. Without it the flow runs only by hand.
	Trigger Trigger `yaml:"trigger"`
	// How long a run should take. A longer one is reported, not stopped.
	Deadline Duration `yaml:"deadline"`
	// The most services at work at once. Default 256, at most 1024.
	Parallel int `yaml:"parallel"`
	// How long a service waits for a table's lock. Default 5m.
	LockTimeout Duration `yaml:"lock_timeout"`
	// How many runs are remembered. Default 100, at most 10000.
	History int `yaml:"history"`
	// How fast tables are read and written, for plans.
	Speed Speeds `yaml:"speed"`
	// The services, by name.
	Services Named[Service] `yaml:"services"`
}

// SetDefaults implements the loader's hook.
func (f *Flow) SetDefaults() {
	f.Mechanism, f.Parallel, f.LockTimeout, f.History = Dataflow, 256, Duration(5*time.Minute), 100
}

// Validate implements the loader's hook. Package flow checks the graph.
func (f *Flow) Validate() error {
	errs := []error{
		At(f.Mechanism.CheckRunnable(), "mechanism"),
		At(between(f.Parallel, 1, maxParallel), "parallel"),
		At(between(f.History, 1, maxFlowHistory), "history"),
		refuse(f.LockTimeout == 0, aboveZero, "lock_timeout"),
		refuse(
			len(f.Services) == 0 || len(f.Services) > maxServices,
			fmt.Sprintf("must name from 1 to %d services", maxServices), "services",
		),
	}
	for name := range f.Services.All() {
		if !serviceName.MatchString(name) || utf8.RuneCountInString(name) > 100 {
			errs = append(
				errs,
				At(errors.New("is not a service name: use up to 100 letters, digits, dots, - and _"), "services", name),
			)
		}
	}
	return errors.Join(errs...)
}

// Trigger says what starts a flow's runs. Its keys may be combined.
type Trigger struct {
	// Run at this interval.
	Every Duration `yaml:"every"`
	// Run at these times: minute, hour, day of month, month, day of week.
	Cron string `yaml:"cron"`
	// The time zone of cron. Default: the machine's.
	Timezone string `yaml:"timezone"`
	// Run when one of these collections changes, other than by this flow's output.
	Change []Selection `yaml:"change"`
	// How long after a change to wait for the rest of its burst. Default 100ms.
	Debounce Duration `yaml:"debounce"`
}

// SetDefaults implements the loader's hook.
func (t *Trigger) SetDefaults() { t.Debounce = Duration(100 * time.Millisecond) }

// IsZero reports whether nothing starts the flow.
func (t Trigger) IsZero() bool { return t.Every == 0 && t.Cron == "" && len(t.Change) == 0 }

// Validate implements the loader's hook.
func (t *Trigger) Validate() error {
	return refuse(t.Timezone != "" && t.Cron == "", "applies only to cron", "timezone")
}

// Speeds turn a service's estimated sizes into times.
type Speeds struct {
	// Default: 50MB/s for an estimated size, and otherwise as measured.
	Read Speed `yaml:"read"`
	// Default: 10MB/s for an estimated size, and otherwise as measured.
	Write Speed `yaml:"write"`
}

// Speed is a number of bytes a second, such as 10MB/s.
type Speed int64

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Speed) UnmarshalText(text []byte) error {
	var size Size
	if size.UnmarshalText([]byte(strings.TrimSuffix(strings.ToLower(string(text)), "/s"))) != nil || size == 0 {
		return fmt.Errorf("%.40q is not a speed: write a size a second, such as 10MB/s", text)
	}
	*s = Speed(size)
	return nil
}
