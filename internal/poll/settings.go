package poll

import (
	"context"

	"github.com/syncline/syncline/internal/poll/schedule"
	"github.com/syncline/syncline/internal/template"
)

// ScheduleOptions describes the source to a scheduler.
func (s *Source) ScheduleOptions() schedule.Options {
	options := schedule.Options{Settings: s.config.Schedule, Zone: s.rows.Times.Zone, Batch: s.config.Batch}
	if !s.HasHistory() {
		options.Bounds = schedule.NoBounds
	} else if !s.request.Uses(template.To) {
		options.Bounds = schedule.FromOnly
	}
	return options
}

// Devices returns the source's devices as last listed, without making a request.
func (s *Source) Devices(ctx context.Context) ([]schedule.Device, error) {
	listing, err := s.Store.Cursor(ctx, s.Collection, s.Cursor(listingCursor))
	if err != nil {
		return nil, err
	}
	listed, err := s.list(listing)
	if len(listed) > 0 {
		return listed, nil
	}
	return nil, err
}
