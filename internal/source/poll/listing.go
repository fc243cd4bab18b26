package poll

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/source/device"
	"github.com/syncline/syncline/internal/source/poll/fetch"
	"github.com/syncline/syncline/internal/source/poll/schedule"
	"github.com/syncline/syncline/internal/store"
)

// Devices returns the source's devices as last listed, without making a request.
func (s *Source) Devices(ctx context.Context) ([]schedule.Entry, error) {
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
// or "". Before any device is known there is nothing to compare with.
func (s *Source) Unmatched(ctx context.Context, patterns []config.Pattern) (config.Pattern, error) {
	names, err := s.knownDevices(ctx)
	if len(names) == 0 {
		return "", err
	}
	for _, pattern := range patterns {
		// A device whose rows have come only once is known by its readings alone.
		if !slices.ContainsFunc(names, pattern.Matches) &&
			(s.config.Devices.Given() || s.checkDevice(ctx, string(pattern)) != nil) {
			return pattern, nil
		}
	}
	return "", nil
}

// knownDevices returns those that are listed or, without a list, have a recorded state.
func (s *Source) knownDevices(ctx context.Context) (names []string, err error) {
	if !s.config.Devices.Given() {
		members, err := s.loadMembers(ctx)
		return slices.Collect(maps.Keys(members)), err
	}
	if runner := s.Running.find(s.Name); runner != nil {
		runner.mu.Lock()
		names = runner.roster.names
		runner.mu.Unlock()
	}
	if len(names) > 0 {
		return names, nil
	}
	listed, err := s.Devices(ctx)
	return newRoster(listed, nil).names, err
}

// loadMembers returns the devices that rows have named, where one request serves all.
func (s *Source) loadMembers(ctx context.Context) (map[string]device.State, error) {
	if s.config.Devices.Given() {
		return nil, nil
	}
	members, err := device.Recorded(ctx, s.Store, s.Name)
	delete(members, "")
	return members, err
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

// discover asks the platform for its devices, and returns them in the form that
// device.List.AddDiscovered reads: a line of {"id":...,"columns":{...}} each, in order. Of
// the columns only those wanted are kept, since a platform's others, such as
// the time last seen, would make each answer differ from the one stored.
func (s *Source) discover(ctx context.Context, fetcher *fetch.Fetcher) (listing []byte, err error) {
	named, read := []string{"period", "priority"}, s.wantedColumns()
	for _, rule := range s.config.Priorities {
		named = append(named, rule.Where.Names()...)
	}
	named = append(named, s.requestColumns()...)
	wanted := func(column string) bool {
		return read != nil && read(column) ||
			slices.ContainsFunc(named, func(name string) bool { return strings.EqualFold(name, column) })
	}
	var lines [][]byte
	var cause string
	err = fetcher.Discover(ctx, func(page fetch.Page) error {
		for _, row := range page.Readings {
			line := append(jq.AppendQuote([]byte(`{"id":`), row.Device), `,"columns":{`...)
			for name, value := range jq.Members(row.Values) {
				if wanted(string(name)) {
					line = jq.AppendMember(line, name, value)
				}
			}
			lines = append(lines, append(line, "}}\n"...))
		}
		for _, row := range page.Rejected {
			cause = cmp.Or(cause, row.Cause)
		}
		if len(lines) > device.MaxDevices {
			return device.ErrTooMany
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case len(lines) == 0 && cause != "":
		return nil, fmt.Errorf("no row has an id (see devices.id): %s", cause)
	case len(lines) == 0:
		return nil, errors.New("the platform lists no device")
	}
	slices.SortFunc(lines, bytes.Compare)
	return bytes.Join(lines, nil), nil
}

// list returns the devices, taking discovered ones from listing. Of those it
// returns the usable ones even with an error.
func (s *Source) list(listing []byte) ([]schedule.Entry, error) {
	list, from := device.NewList(s.requestColumns()), &s.config.Devices
	var err error
	switch {
	case !from.Given():
		return []schedule.Entry{{}}, nil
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
