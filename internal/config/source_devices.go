package config

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/syncline/syncline/internal/format/template"
)

// Devices says where a source's devices are listed.
type Devices struct {
	// The devices, each an id, or keys such as id, period and priority.
	List []JSON `yaml:"list,shorthand"`
	// A CSV file with a row for each device.
	File Path `yaml:"file,shorthand"`

	OptionalRequest `yaml:",inline"`
	Paged           `yaml:",inline"`
	// Headers of the discovery request, beside the source's.
	Headers Headers `yaml:"headers"`
	// jq, on the discovery response: yields a row for each device. Default .[].
	Records string `yaml:"records"`
	// For a file, the column of ids; for discovery, jq on a row. Default: id.
	ID string `yaml:"id"`
	// jq, on a discovered row: an object with the device's columns, such as period and priority.
	Columns string `yaml:"columns"`
	// How often the list is read again. Default 1h for discovery, 1m for a file.
	Refresh Duration `yaml:"refresh"`
}

// OptionalRequest is a Request that may be left out.
type OptionalRequest Request

// Given reports whether there is a device list of any kind.
func (d *Devices) Given() bool { return d.List != nil || d.File != "" || d.URL != "" }

// Validate implements the loader's hook.
func (d *Devices) Validate() error {
	switch {
	case d.List != nil && d.File != "", (d.List != nil || d.File != "") && d.URL != "", !d.Given() && d.Records != "":
		return errors.New("give one of list, file and url")
	case d.List != nil && len(d.List) == 0:
		return errors.New("is empty")
	case d.File != "":
		d.Refresh = cmp.Or(d.Refresh, Duration(time.Minute))
	case d.URL != "":
		d.Refresh = cmp.Or(d.Refresh, Duration(time.Hour))
		return errors.Join(d.checkDiscovery(), At(checkWait(d.Refresh), "refresh"))
	}
	return At(checkWait(d.Refresh), "refresh")
}

func (d *Devices) checkDiscovery() error {
	if err := (*Request)(&d.OptionalRequest).Validate(); err != nil {
		return err
	}
	request, err := (&Source{Devices: *d}).Discovery().CompileRequest()
	if err != nil {
		return err
	}
	for _, name := range []string{template.Device, template.Devices, template.From, template.To} {
		if request.Uses(name) {
			return At(fmt.Errorf("{%s} has no meaning in a request for the list of devices", name), "url")
		}
	}
	return errors.Join(checkJQ(d.Records, "records"), checkJQ(d.ID, "id"), checkJQ(d.Columns, "columns"))
}

// Discovery returns the request for a source's devices as a source of its own,
// with one reading for each device. Its values are the device's columns, and its time is a dummy.
func (s *Source) Discovery() *Source {
	d := &s.Devices
	// A platform's own period and priority are in units that only the user knows.
	columns := `if type == "object" then del(.period, .priority) else {} end`
	if d.Columns != "" {
		// A row on which the expression fails is still a device.
		columns = "(try (" + d.Columns + "\n) catch null) // {} | with_entries(select(.value != null))"
	}
	return &Source{
		Request: Request(d.OptionalRequest), HTTP: HTTP{Headers: d.Headers}, Paged: d.Paged,
		TimeFormat: s.TimeFormat, Error: s.Error,
		Decoding: Decoding{
			Records: d.Records, Time: `"2000-01-01T00:00:00Z"`, Encoding: s.Encoding, Timezone: s.Timezone,
			Device: cmp.Or(d.ID, `if type == "object" then .id else . end`),
			Values: columns,
		},
	}
}
