package flow

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/flow/plan"
)

const (
	// measuredRuns is how many of the latest runs an estimate is the median of.
	measuredRuns = 9
	// The speeds of a modest device, for sizes that were never measured.
	defaultReadSpeed  config.Speed = 50e6
	defaultWriteSpeed config.Speed = 10e6
	// longestEstimate keeps a plan's sums of times within range.
	longestEstimate = 24 * time.Hour
)

// Model returns what to plan a flow from: each service's configured estimate
// or, where that is silent, its measured runs. It also names the services whose
// execution time is known from neither, and so counts as 0.
func (r *Runner) Model(ctx context.Context, f *Flow) (model plan.Model, unknown []string, err error) {
	measured, visited := map[string][]plan.Step{}, 0
	if slices.ContainsFunc(f.services, service.needsMeasuring) {
		err = r.eachRun(ctx, f, 0, whole, func(run *Run) bool {
			for name, service := range run.Services {
				if service.Status == Succeeded {
					measured[name] = append(measured[name], service.Step)
				}
			}
			visited++
			return visited < measuredRuns
		})
	}
	model = plan.Model{Graph: f.Graph, Parallel: f.Config.Parallel, Deadline: f.Config.Deadline.Std()}
	for _, s := range f.services {
		steps := measured[s.node.Name]
		if len(steps) == 0 && s.config.Estimate.Exec == nil {
			unknown = append(unknown, s.node.Name)
		}
		model.Costs = append(model.Costs, estimate(s.config.Estimate, f.Config.Speed, steps))
	}
	return model, unknown, err
}

func (s service) needsMeasuring() bool {
	given := s.config.Estimate
	return given.Read == nil || given.Exec == nil || given.Write == nil
}

func estimate(given config.Estimate, speeds config.Speeds, measured []plan.Step) plan.Cost {
	cost := plan.Cost{
		Read: median(
			measured, func(s plan.Step) time.Duration { return time.Duration(s.ReadUnlock - s.ReadLock) },
		),
		Exec: median(
			measured, func(s plan.Step) time.Duration { return time.Duration(s.ExecDone - s.ReadUnlock) },
		),
		Write: median(
			measured, func(s plan.Step) time.Duration { return time.Duration(s.WriteUnlock - s.WriteLock) },
		),
		WriteBytes: median(measured, func(s plan.Step) int64 { return s.BytesWritten }),
		ReadBytes: median(measured, func(s plan.Step) (sum int64) {
			for _, bytes := range s.BytesRead {
				sum += bytes
			}
			return sum
		}),
	}
	if given.Exec != nil {
		cost.Exec = given.Exec.Std()
	}
	estimateTransfer(&cost.ReadBytes, &cost.Read, given.Read, speeds.Read, defaultReadSpeed)
	estimateTransfer(&cost.WriteBytes, &cost.Write, given.Write, speeds.Write, defaultWriteSpeed)
	return cost
}

// estimateTransfer replaces a measured size and time with what is configured.
func estimateTransfer(bytes *int64, took *time.Duration, size *config.Size, speed, usual config.Speed) {
	if size != nil {
		*bytes = int64(*size)
	}
	if size != nil || speed != 0 {
		*took = time.Duration(
			min(float64(*bytes)*float64(time.Second)/float64(cmp.Or(speed, usual)), float64(longestEstimate)),
		)
	}
}

func median[T ~int64](steps []plan.Step, of func(plan.Step) T) T {
	if len(steps) == 0 {
		return 0
	}
	values := make([]T, len(steps))
	for i, step := range steps {
		values[i] = of(step)
	}
	slices.Sort(values)
	return values[len(values)/2]
}
