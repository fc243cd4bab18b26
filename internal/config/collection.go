package config

import (
	"errors"

	"github.com/syncline/syncline/internal/record"
)

// maxRecordLimit is the highest max_record: a record is read into memory whole.
const maxRecordLimit = 16 << 20

// Collection holds a node's settings for one collection.
type Collection struct {
	// Decides between concurrent writes made at about the same time; the highest wins. Default 0.
	Priority int32 `yaml:"priority"`
	// How much older than a rival this node's write may be and still win by priority. Default 2s.
	Tie Duration `yaml:"tie"`
	// The largest data of one record. Default 4MiB, at most 16MiB.
	MaxRecord Size `yaml:"max_record"`
	// Refuses this node's own writes, so that records change only by sync.
	ReadOnly bool `yaml:"read_only"`
	// An age such as 30d or a size such as 500MB, past which records are dropped from this node once all have received them. Default: keep all.
	Keep Keep `yaml:"keep"`
	// The names of tokens that keep does not wait for, such as those of clients that never sync.
	KeepIgnores []string `yaml:"keep_ignores"`
}

// SetDefaults implements the loader's hook.
func (c *Collection) SetDefaults() {
	c.Tie, c.MaxRecord = Duration(record.DefaultTie), record.DefaultMaxData
}

// Validate implements the loader's hook.
func (c *Collection) Validate() error {
	if err := checkSize(c.MaxRecord, maxRecordLimit); err != nil {
		return At(err, "max_record")
	}
	return refuse(len(c.KeepIgnores) > 0 && c.Keep.IsZero(), "applies only with keep", "keep_ignores")
}

// Collection returns the settings that apply to a collection.
func (c *Config) Collection(name string) Collection {
	settings, ok := c.Collections.Get(name)
	if !ok && !record.IsSystem(name) {
		settings, ok = c.Collections.Get("*")
	}
	if !ok {
		settings.SetDefaults()
	}
	return settings
}

func checkCollectionNames[T any](collections Named[T]) error {
	var errs []error
	for name := range collections.All() {
		if name != "*" {
			errs = append(errs, At(record.CheckCollection(name), name))
		}
	}
	return errors.Join(errs...)
}
