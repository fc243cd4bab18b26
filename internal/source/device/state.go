package device

import "time"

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

// An Activity is what a source knows of one device, however its readings arrive.
type Activity struct {
	Name string
	// Newest is when its newest reading was measured, and Checked when none was last known to be newer.
	Newest, Checked time.Time
	// Step is the time to expect between its uploads, and Delay how long a reading takes to appear.
	Step, Delay time.Duration
	// CatchingUp is set while older readings may yet arrive.
	CatchingUp bool
	// Error is set while nothing can be learned of the device.
	Error        string
	FailingSince time.Time
}

// State goes by what was last checked, so a device is not blamed for the time in
// which nobody looked. With silentAfter zero, silence is judged from its step.
func (a *Activity) State(silentAfter time.Duration) State {
	quiet := a.Checked.Sub(a.Newest)
	steps := float64(quiet-a.Delay) / float64(max(a.Step, time.Second))
	switch {
	case a.Error != "":
		return Unreachable
	case a.Checked.IsZero(), a.Newest.IsZero() && a.CatchingUp:
		return Waiting
	case a.Newest.IsZero(), silentAfter > 0 && quiet > silentAfter, silentAfter == 0 && steps > silentSteps:
		return Silent
	case steps > lateSteps:
		return Late
	}
	return Online
}
