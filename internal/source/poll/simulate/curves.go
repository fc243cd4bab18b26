package simulate

import (
	"cmp"
	"context"
	"time"

	"github.com/syncline/syncline/internal/config"
)

// Curve is what one policy gives at several settings, from the fewest requests.
type Curve struct {
	Policy config.Policy
	Points []Point
}

// Point is a result and the setting that gave it.
type Point struct {
	Setting string
	Result
}

// Sweep runs a policy at each priority. fixed is run at shorter intervals
// instead, since it needs those to be as fresh as the others.
func Sweep(ctx context.Context, trace Trace, options Options) (Curve, error) {
	curve := Curve{Policy: options.Settings.WithDefaults().Policy}
	options.OnQuery = nil
	add := func(setting string, options Options) error {
		result, err := Run(ctx, trace, options)
		curve.Points = append(curve.Points, Point{setting, result})
		return err
	}
	if curve.Policy != config.PolicyFixed {
		for _, priority := range config.Priorities {
			options.Settings.Priorities = []config.PriorityRule{{Priority: priority}}
			if err := add(string(priority), options); err != nil {
				return curve, err
			}
		}
		return curve, nil
	}
	var periods []time.Duration
	for _, readings := range trace {
		periods = append(periods, medianPeriod(readings))
	}
	period := cmp.Or(median(periods), options.Settings.WithDefaults().Period.Std())
	options.Settings.Priorities = nil
	for _, parts := range []time.Duration{1, 3, 10, 30} {
		options.Settings.Interval = config.Duration(max(period/parts, 10*time.Millisecond).Round(10 * time.Millisecond))
		if err := add(options.Settings.Interval.String(), options); err != nil {
			return curve, err
		}
	}
	return curve, nil
}
