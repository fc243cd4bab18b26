package poll

import (
	"time"

	"github.com/syncline/syncline/internal/source/poll/schedule"
)

// State says whether a device is reporting.
type State string

// The states.
const (
	Online State = "online"
	Late   State = "late"
	Silent State = "silent"
	// Unreachable says nothing of the device: its queries fail, or cannot reach its newest readings.
	Unreachable State = "unreachable"
	// Waiting is for a device that has yet to be asked for all that it may have.
	Waiting State = "waiting"
	// Retired is for a device that an operator has taken out of service.
	Retired State = "retired"
)

// States lists them all.
var States = []State{Online, Late, Silent, Unreachable, Waiting, Retired}

// How many of its usual steps without a reading make a device late, and silent.
const (
	lateSteps   = 1.5
	silentSteps = 3.5
)

// state goes by what the last query found, so a device is not blamed for the
// time in which nobody asked.
func (v *Survey) state(name string, d *schedule.Description) State {
	failure, failing := v.failures[name]
	quiet := d.LastQuery.Sub(d.Newest) - v.delay
	steps := float64(quiet) / float64(max(d.Step, time.Second))
	silent := steps > silentSteps
	if v.silentAfter > 0 {
		silent = d.LastQuery.Sub(d.Newest) > v.silentAfter
	}
	switch {
	case !v.Status.DownSince.IsZero(), failing && failure.Lane == schedule.Live:
		return Unreachable
	case d.LastQuery.IsZero(), d.Newest.IsZero() && d.Backlog > 0:
		return Waiting
	case (d.Newest.IsZero() || silent) && d.Missing.Cause != "" && d.Missing.To.After(d.Newest.Add(d.Step)):
		return Unreachable
	case d.Newest.IsZero(), silent:
		return Silent
	case steps > lateSteps:
		return Late
	}
	return Online
}
