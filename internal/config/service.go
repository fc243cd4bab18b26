package config

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/record"
)

const maxServiceRetries = 100

// Service is one step of a flow. It has exactly one of run, http and jq.
type Service struct {
	// collect, analyze or control. It names the table FLOW-CLASS.
	Class Class `yaml:"class"`
	// The services that must write first. What they print is this one's input.
	After []string `yaml:"after"`

	// A program and its arguments. No shell is involved.
	Run []string `yaml:"run"`
	// Variables added to the program's environment.
	Env map[string]Secret `yaml:"env"`
	// The program's directory. Default: that of the configuration file.
	Dir Path `yaml:"dir"`
	// A running microservice, which is sent the input in a POST and answers with the output.
	HTTP *Microservice `yaml:"http"`
	// An expression that is run on each line of input.
	JQ string `yaml:"jq"`
	// Run jq once, on an array of all the lines.
	Slurp bool `yaml:"slurp"`

	// Collections to take input from.
	Reads []Read `yaml:"reads"`
	// The collection to write. Default: the class's table, with ids under SERVICE/.
	Writes string `yaml:"writes"`
	// Text put before every id written; {node} stands for the node's name.
	Prefix string `yaml:"prefix"`

	// How long one attempt may execute. Default 10m.
	Timeout Duration `yaml:"timeout"`
	// How many more attempts follow a failure. Default 0, at most 100.
	Retries int `yaml:"retries"`
	// The pause before the first retry. It doubles, up to 16 times this. Default 1s.
	RetryDelay Duration `yaml:"retry_delay"`
	// The most that one attempt may print. Default 4GiB.
	MaxOutput Size `yaml:"max_output"`
	// What the service is expected to take, for plans. Default: as measured.
	Estimate Estimate `yaml:"estimate"`
}

// SetDefaults implements the loader's hook.
func (s *Service) SetDefaults() {
	s.Timeout, s.RetryDelay, s.MaxOutput = Duration(10*time.Minute), Duration(time.Second), 4<<30
}

// Validate implements the loader's hook.
func (s *Service) Validate() error {
	errs := []error{
		At(between(s.Retries, 0, maxServiceRetries), "retries"),
		checkPrefix(s.Prefix),
		refuse(!exactlyOne(len(s.Run) > 0, s.HTTP != nil, s.JQ != ""), "needs exactly one of run, http and jq"),
		refuse(s.Class == "", "is required: collect, analyze or control", "class"),
		refuse(len(s.Run) == 0 && len(s.Env) > 0, "applies only to run", "env"),
		refuse(len(s.Run) == 0 && s.Dir != "", "applies only to run", "dir"),
		refuse(s.JQ == "" && s.Slurp, "applies only to jq", "slurp"),
		refuse(s.Timeout == 0, aboveZero, "timeout"),
	}
	if len(s.Run) == 1 {
		program, _, hasArguments := strings.Cut(s.Run[0], " ")
		errs = append(errs, refuse(hasArguments && !strings.ContainsAny(program, `/\`),
			`is a list of arguments, not a shell command: write [program, argument] or [sh, -c, "command"]`, "run"))
	}
	for name := range s.Env {
		errs = append(
			errs, refuse(name == "" || strings.Contains(name, "="), "is not the name of a variable", "env", name),
		)
	}
	return errors.Join(append(errs, checkOptionalCollection(s.Writes, "writes"))...)
}

// Microservice is a service that is already running.
type Microservice struct {
	// Where to POST the input.
	URL  string `yaml:"url,shorthand"`
	HTTP `yaml:",inline"`
}

// Validate implements the loader's hook.
func (m *Microservice) Validate() error {
	if m.Auth.Sign != nil {
		return At(errors.New("cannot sign a service's input, which is streamed"), "auth", "sign")
	}
	_, err := ParseURL(m.URL)
	return At(err, "url")
}

// Selection is a collection, or the part of it under a prefix.
type Selection struct {
	// The collection's name.
	Collection string `yaml:"collection,shorthand"`
	// Only ids that start with this; {node} stands for the node's name.
	Prefix string `yaml:"prefix"`
}

// Validate implements the loader's hook.
func (s *Selection) Validate() error {
	return errors.Join(At(record.CheckCollection(s.Collection), "collection"), checkPrefix(s.Prefix))
}

// The ways to read a collection.
const (
	ReadNew    = "new"
	ReadWindow = "window"
	ReadAll    = "all"
)

// Read says which of a collection's records a service is given.
type Read struct {
	Selection `yaml:",inline"`
	// new: the changes since the service last succeeded. window: the recent
	// records. all: every record. Default: window if that key is given, or else new.
	Mode string `yaml:"mode"`
	// How far back a window reaches.
	Window Duration `yaml:"window"`
	// jq that gives a record's time for a window. Default: .time or, if that is absent, when it was updated.
	Time string `yaml:"time"`
	// The fields that bound a record's validity.
	Valid Validity `yaml:"valid"`
	// The zone of times that are written without one.
	Timezone string `yaml:"timezone"`
}

// Validate implements the loader's hook, and fills in the mode.
func (r *Read) Validate() error {
	if r.Mode == "" {
		r.Mode = ReadNew
		if r.Window > 0 {
			r.Mode = ReadWindow
		}
	}
	switch err := OneOf(r.Mode, ReadNew, ReadWindow, ReadAll); {
	case err != nil:
		return At(err, "mode")
	case r.Mode == ReadWindow && r.Window == 0:
		return At(ErrRequired, "window")
	case r.Mode != ReadWindow && r.Window > 0:
		return At(fmt.Errorf("does not go with mode %s", r.Mode), "window")
	case r.Mode != ReadWindow && r.Time != "":
		return At(errors.New("applies only to a window"), "time")
	}
	return nil
}

// Validity is jq on a record's data. A bound that is absent or null does not limit.
type Validity struct {
	// The time before which the record is deferred.
	From string `yaml:"from"`
	// The time from which the record is skipped as expired.
	Until string `yaml:"until"`
}

// Estimate is what a service is expected to take.
type Estimate struct {
	// The size of its input.
	Read *Size `yaml:"read"`
	// How long it executes.
	Exec *Duration `yaml:"exec"`
	// The size of its output.
	Write *Size `yaml:"write"`
}
