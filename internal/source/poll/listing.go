package poll

import (
	"context"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/device"
	"github.com/syncline/syncline/internal/source/poll/fetch"
	"github.com/syncline/syncline/internal/source/poll/schedule"
	"github.com/syncline/syncline/internal/store"
)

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

// Unmatched returns the first pattern that matches none of the source's devices,
// or "". Before the first discovery there is nothing to compare with.
func (s *Source) Unmatched(ctx context.Context, patterns []config.Pattern) (config.Pattern, error) {
	var known roster
	if runner := s.Running.find(s.Name); runner != nil {
		runner.mu.Lock()
		known = runner.roster
		runner.mu.Unlock()
	}
	if len(known.names) == 0 {
		listed, err := s.Devices(ctx)
		if len(listed) == 0 {
			return "", err
		}
		known = newRoster(listed, nil)
	}
	for _, pattern := range patterns {
		if !known.has("") && !known.has(string(pattern)) && !slices.ContainsFunc(known.names, pattern.Matches) {
			return pattern, nil
		}
	}
	return "", nil
}

// requestColumns returns the columns of the device list that requests hold.
func (s *Source) requestColumns() (columns []string) {
	for field := range s.request.Fields() {
		if field.Column != "" {
			columns = append(columns, field.Column)
		}
	}
	return columns
}

// wantedColumns tells which columns of the device list the requests and the
// expressions read. It returns nil if they read none.
func (s *Source) wantedColumns() func(column string) bool {
	named, whole := s.config.ListColumns()
	// A former mapping may read any.
	whole = whole || s.Reader.HasFormers()
	named = append(named, s.requestColumns()...)
	if !whole && len(named) == 0 {
		return nil
	}
	return func(column string) bool { return whole || slices.Contains(named, column) }
}

// discover asks the platform for a listing of its devices.
func (s *Source) discover(ctx context.Context, fetcher *fetch.Fetcher) ([]byte, error) {
	wanted := append(s.requestColumns(), "period", "priority")
	for _, rule := range s.config.Priorities {
		wanted = append(wanted, rule.Where.Names()...)
	}
	read := s.wantedColumns()
	return device.Discover(ctx, fetcher, func(column string) bool {
		return read != nil && read(column) ||
			slices.ContainsFunc(wanted, func(name string) bool { return strings.EqualFold(name, column) })
	})
}

// list returns the devices, taking discovered ones from listing. Of those it
// returns the usable ones even with an error.
func (s *Source) list(listing []byte) ([]schedule.Device, error) {
	list, from := device.NewList(s.requestColumns()), &s.config.Devices
	var err error
	switch {
	case !from.Given():
		return []schedule.Device{{}}, nil
	case from.URL != "":
		err = list.AddDiscovered(listing)
		return list.Devices, err
	case from.File != "":
		err = list.AddFile(string(from.File), from.ID)
	default:
		err = list.AddInline(from.List)
	}
	if err != nil {
		return nil, err
	}
	return list.Devices, nil
}

// storedStates returns the states of those of the devices that have one. It reads
// them in one pass, since a read for each would be a round trip to a shared store.
func (s *Source) storedStates(snap *store.Snapshot, names []string) (map[string][]byte, error) {
	if len(names) == 0 {
		return nil, nil
	}
	prefix, states := s.Cursor(statePrefix), map[string][]byte{}
	names = slices.Sorted(slices.Values(names))
	for cursor, err := range snap.Cursors(store.Range{Prefix: prefix}) {
		if err != nil {
			return nil, err
		}
		if at, wanted := slices.BinarySearch(names, cursor.Name[len(prefix):]); wanted {
			states[names[at]] = cursor.Value
		}
	}
	return states, nil
}
