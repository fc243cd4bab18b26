package poll

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/series"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/source/device"
	"github.com/syncline/syncline/internal/store"
)

type devicePage struct {
	// Total counts the devices that match, and States those that would in each state.
	Total   int                  `json:"total"`
	States  map[device.State]int `json:"states"`
	Devices []DeviceStatus       `json:"devices"`
	More    bool                 `json:"more"`
}

// trim keeps the first devices by name.
func (p *devicePage) trim(limit int) {
	slices.SortFunc(p.Devices, func(a, b DeviceStatus) int { return cmp.Compare(a.Device, b.Device) })
	if len(p.Devices) > limit {
		p.Devices, p.More = p.Devices[:limit], true
	}
}

func listDevices(s *Source, r *rest.Request) (any, error) {
	limit, err := r.Limit(1000, 100_000)
	if err != nil {
		return nil, err
	}
	query := r.URL.Query()
	search, after, state := strings.ToLower(query.Get("search")), query.Get("after"), device.State(query.Get("state"))
	if state != "" && !slices.Contains(device.States, state) {
		return nil, rest.BadRequest("state must be one of %v, not %.40q", device.States, state)
	}
	page := devicePage{States: map[device.State]int{}, Devices: []DeviceStatus{}}
	add := func(d DeviceStatus) {
		if search != "" && !strings.Contains(strings.ToLower(d.Device), search) {
			return
		}
		page.States[d.State]++
		if state != "" && d.State != state {
			return
		}
		page.Total++
		if after != "" && d.Device <= after || page.More && d.Device > page.Devices[limit-1].Device {
			return
		}
		page.Devices = append(page.Devices, d)
		if len(page.Devices) > 2*limit {
			page.trim(limit)
		}
	}
	if query.Has("device") {
		err = s.deviceStatus(r.Context(), query.Get("device"), add)
	} else {
		_, err = s.Status(r.Context(), add)
	}
	page.trim(limit)
	return page, err
}

func listStoredDevices(s *Source, r *rest.Request) (any, error) {
	limit, err := r.Limit(1000, 100_000)
	if err != nil {
		return nil, err
	}
	return store.Query(r.Context(), s.Store, s.Collection, func(snap *store.Snapshot) ([]string, error) {
		return series.Devices(snap, s.Prefix, limit)
	})
}

func getSeries(s *Source, r *rest.Request) (any, error) {
	query := r.URL.Query()
	points, err := r.Limit(1000, 10_000)
	if err != nil {
		return nil, err
	}
	request := series.Request{
		Prefix: s.Prefix,
		Device: query.Get("device"),
		Field:  query.Get("field"),
		Points: max(points, 2),
	}
	if request.To, err = timeParameter(r, "to", time.Now()); err != nil {
		return nil, err
	}
	if request.From, err = timeParameter(r, "from", request.To.Add(-24*time.Hour)); err != nil {
		return nil, err
	}
	return store.Query(r.Context(), s.Store, s.Collection, func(snap *store.Snapshot) (*series.Series, error) {
		return series.Read(snap, request)
	})
}

func timeParameter(r *rest.Request, name string, usual time.Time) (time.Time, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return usual, nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return t, rest.BadRequest("%s must be a time such as 2026-01-02T03:00:00Z, not %.40q", name, text)
	}
	return t, nil
}
