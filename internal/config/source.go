package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/syncline/syncline/internal/format/template"
	"github.com/syncline/syncline/internal/record"
)

// Limits of a source's keys.
const (
	maxConcurrency   = 256
	maxBatch         = 10_000
	maxResponseLimit = 1 << 30
	maxPrefix        = 200
)

// Source is a platform to poll.
type Source struct {
	Request  `yaml:",inline"`
	HTTP     `yaml:",inline"`
	Paged    `yaml:",inline"`
	Decoding `yaml:",inline"`
	Schedule `yaml:",inline"`

	// The devices: a list, a CSV file, or a request that discovers them. Without any, one request serves all.
	Devices Devices `yaml:"devices"`
	// The most devices that {devices} names in one request. Default 50.
	Batch int `yaml:"batch"`
	// How {from} and {to} are written: rfc3339 (the default), rfc3339_ms, datetime, date, unix, unix_ms, or a strftime pattern.
	TimeFormat string `yaml:"time_format"`
	// Set if the platform includes the day, or hour, that {to} names. {to} is then never rounded up into the future.
	InclusiveEnd bool `yaml:"inclusive_end"`
	// The statuses that mean "no data", such as 404.
	Empty []int `yaml:"empty"`
	// jq, on a response with status 200: true, or a message, when it reports a failure.
	Error string `yaml:"error"`
	// The most requests in a stretch of time, evenly spaced, such as 5/s. Default: no limit.
	Rate Budget `yaml:"rate"`
	// The most requests in progress at once. Default 4.
	Concurrency int `yaml:"concurrency"`
	// The largest response, after decompression. Default 64MiB, at most 1GiB.
	MaxResponse Size `yaml:"max_response"`
	// How old a device's newest reading may be before it counts as silent. Default: judged from its period.
	SilentAfter Duration `yaml:"silent_after"`
	// Where readings are stored. Default: the source's name.
	Collection string `yaml:"collection"`
	// Text before every id; {node} stands for the node's name.
	Prefix string `yaml:"prefix"`
}

// SetDefaults implements the loader's hook.
func (s *Source) SetDefaults() {
	s.Concurrency, s.MaxResponse = 4, 64<<20
}

// Validate implements the loader's hook.
func (s *Source) Validate() error {
	decoding, err := s.Compile()
	if err != nil {
		return err
	}
	request, err := s.CompileRequest()
	if err != nil {
		return err
	}
	errs := []error{
		s.CheckZone(decoding.Times.Zone),
		s.checkDevices(request),
		At(between(s.Concurrency, 1, maxConcurrency), "concurrency"),
		At(checkSize(s.MaxResponse, maxResponseLimit), "max_response"),
	}
	for _, status := range s.Empty {
		errs = append(errs, At(checkEmpty(status), "empty"))
	}
	return errors.Join(append(errs,
		refuse(s.InclusiveEnd && !request.Uses(template.To), "needs {to} in the request", "inclusive_end"),
		checkOptionalCollection(s.Collection, "collection"),
		checkPrefix(s.Prefix),
	)...)
}

func checkEmpty(status int) error {
	switch {
	case status < http.StatusCreated || status >= 600 || status/100 == 3:
		return fmt.Errorf("%d cannot mean \"no data\": give a status such as 204 or 404", status)
	case status == http.StatusUnauthorized || status == http.StatusTooManyRequests:
		return fmt.Errorf("%d is a refusal, and to take it for \"no data\" would lose readings", status)
	}
	return nil
}

// HasHistory reports whether requests can ask for the past: from a time on, or up to
// one, a limited number of rows at a time.
func (s *Source) HasHistory(request *CompiledRequest) bool {
	return request.Uses(template.From) || request.Uses(template.To) && s.Limit > 0
}

func (s *Source) checkDevices(request *CompiledRequest) error {
	one, several := request.Uses(template.Device), request.Uses(template.Devices)
	switch {
	case one && several:
		return At(errors.New("a request takes either {device} or {devices}"), "url")
	case (one || several) && !s.Devices.Given():
		return At(errors.New("is required, since the request names a device"), "devices")
	case !one && !several && s.Devices.Given():
		return At(
			errors.New("needs {device} or {devices} in the request; leave it out if one request serves all devices"),
			"devices",
		)
	case !several && s.Batch != 0:
		return At(errors.New("needs {devices} in the request"), "batch")
	case !several:
		return nil
	}
	s.Batch = cmp.Or(s.Batch, 50)
	if s.Device == "" && s.Batch > 1 {
		return At(errors.New("is required with {devices}, to tell whose each row is"), "device")
	}
	return At(between(s.Batch, 1, maxBatch), "batch")
}

// Place returns the collection of the source called name, and the prefix
// of its ids on the given node.
func (s *Source) Place(name, node string) (collection, prefix string) {
	return cmp.Or(s.Collection, name), strings.ReplaceAll(s.Prefix, "{node}", node)
}

// checkSources keeps two vendors' devices of one name from becoming one series.
func checkSources(sources Named[Source], node string) error {
	var errs []error
	owners := map[[2]string]string{}
	for name, source := range sources.All() {
		collection, prefix := source.Place(name, node)
		if name == "" || strings.Contains(name, "/") {
			errs = append(errs, At(errors.New("a source needs a name, without /"), name))
		} else if err := record.CheckCollection(collection); err != nil {
			errs = append(errs, At(fmt.Errorf("%w; rename the source, or give it a collection", err), name))
		}
		if other, taken := owners[[2]string{collection, prefix}]; taken {
			errs = append(
				errs,
				At(
					fmt.Errorf(
						"shares the collection %q with the source %q, so it needs a prefix of its own, such as %q",
						collection, other, name+"/",
					),
					name,
					"prefix",
				),
			)
		}
		owners[[2]string{collection, prefix}] = name
	}
	return errors.Join(errs...)
}
