// Package grid places the edges of a request among a device's readings.
//
// A platform may sum or resample inside the window that it is given. Its rows at
// the edges are then cut short, and its times count from the window's start. So
// a request starts on the device's own grid, and reaches past the times wanted.
package grid

import "time"

// A Grid is the times at which a device is expected to measure. With no period,
// every time is on it.
type Grid struct {
	// Anchor is the time of a reading. Until one is known, the grid counts from 1970.
	Anchor time.Time
	Period time.Duration
	// Learned is set if Period comes from readings, and not from the configuration.
	Learned bool
}

// Floor returns the last time on the grid that is not after t.
func (g Grid) Floor(t time.Time) time.Time {
	period := g.Period.Milliseconds()
	if period == 0 {
		return t
	}
	var anchor int64
	if !g.Anchor.IsZero() {
		anchor = g.Anchor.UnixMilli()
	}
	past := ((t.UnixMilli()-anchor)%period + period) % period
	return time.UnixMilli(t.UnixMilli() - past)
}

// Ceil returns the first time on the grid that is not before t.
func (g Grid) Ceil(t time.Time) time.Time {
	if floor := g.Floor(t); floor.Before(t) {
		return floor.Add(g.Period)
	}
	return t
}

// Start returns where a request starts so that its rows from t on are whole. For
// history it also takes in the reading before t, which shows that none is cut off.
func (g Grid) Start(t time.Time, live bool) time.Time {
	if live && g.Learned {
		return g.Floor(t.Add(-g.Period / 4))
	}
	return g.Floor(t.Add(-g.Period))
}

// Margin is how far a request goes on after the last time wanted. It is more
// than a period, since months and local days differ in length.
func (g Grid) Margin() time.Duration { return g.Period * 3 / 2 }

// Overhead is the most by which Start and Margin lengthen a request.
func (g Grid) Overhead() time.Duration { return 2*g.Period + g.Margin() }
