// Package device knows a source's devices, however their readings arrive: the list of
// them, the state of each, and the alerts that record a change of state.
package device

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/jq"
)

// Limits of a list.
const (
	MaxDevices = 1_000_000
	maxName    = 256
)

// ErrTooMany reports a list that is past MaxDevices.
var ErrTooMany = fmt.Errorf("there are more than the limit of %d devices", MaxDevices)

// An Entry is one entry of a source's device list. A source without a list has a
// single device, whose name is empty.
type Entry struct {
	Name string
	// Period is the device's own reporting period; zero means the source's.
	Period time.Duration
	// Since, if it is earlier than the source's, is where its backfill starts.
	Since time.Time
	// Columns are the other columns of the list, for priorities to match.
	Columns map[string]string
}

// A List holds each device once, in the order given.
type List struct {
	Devices []Entry
	// needed are the columns that every device must have.
	needed []string
	seen   map[string]bool
}

// NewList returns an empty list whose devices must have the given columns.
func NewList(needed []string) *List { return &List{needed: needed, seen: map[string]bool{}} }

// add takes columns over. Of two entries for a device, the first counts.
func (l *List) add(name string, columns map[string]string) error {
	name = strings.TrimSpace(name)
	switch {
	case name == "":
		return errors.New("a device has no id")
	case len(name) > maxName:
		return fmt.Errorf("the id %.40q... is longer than the limit of %d bytes", name, maxName)
	case l.seen[name]:
		return nil
	case len(l.Devices) == MaxDevices:
		return ErrTooMany
	}
	for _, column := range l.needed {
		if _, ok := columns[column]; !ok {
			return fmt.Errorf("device %q: has no %s, which the request needs for {device.%[2]s}", name, column)
		}
	}
	period, err := checkColumns(columns)
	if err != nil {
		return fmt.Errorf("device %q: %w", name, err)
	}
	l.seen[name] = true
	l.Devices = append(l.Devices, Entry{Name: name, Period: period, Columns: columns})
	return nil
}

// checkColumns checks the period and the priority, and returns the first.
func checkColumns(columns map[string]string) (period time.Duration, err error) {
	if text := columns["period"]; text != "" {
		if period, err = config.ParseDuration(text); err != nil {
			return 0, fmt.Errorf("period: %w", err)
		}
	}
	_, err = config.ListedPriority(columns)
	return period, err
}

// AddInline adds the devices that a configuration lists.
func (l *List) AddInline(entries []config.JSON) error {
	var errs []error
	for i, entry := range entries {
		columns := columnsOf(entry)
		name := columns["id"]
		if jq.KindOf(entry) != jq.Object {
			name, _ = jq.Text(entry) // What is no text is reported as no id.
		}
		errs = append(errs, config.At(l.add(name, columns), strconv.Itoa(i)))
	}
	return errors.Join(errs...)
}

// columnsOf returns the texts, numbers and booleans in a JSON object.
func columnsOf(object []byte) (columns map[string]string) {
	for name, value := range jq.Members(object) {
		if text, err := jq.Text(value); err == nil {
			if columns == nil {
				columns = map[string]string{}
			}
			columns[string(name)] = text
		}
	}
	return columns
}
