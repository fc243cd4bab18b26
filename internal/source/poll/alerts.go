package poll

import (
	"slices"
	"time"

	"github.com/syncline/syncline/internal/source/device"
	"github.com/syncline/syncline/internal/source/poll/schedule"
)

func (r *Runner) newAlerter() *device.Alerter {
	return &device.Alerter{
		Store: r.Store, Log: r.log, Node: r.node, Source: r.Name, SilentAfter: r.config.SilentAfter.Std(),
		Devices: r.activities, Began: time.Now(), NoGrace: r.opts.Once,
		Check: func(name string) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.scheduler.PollNow(time.Now(), []string{name, ""})
			r.wake()
		},
	}
}

// activities yields some devices at a time, which holds up no query.
func (r *Runner) activities(yield func([]device.Activity) bool) {
	const atATime = 2000
	r.mu.Lock()
	v := r.view()
	names := v.Names
	if members, some := v.regularMembers(); some {
		names = members
	}
	r.mu.Unlock()
	for some := range slices.Chunk(names, atATime) {
		activities := make([]device.Activity, len(some))
		r.mu.Lock()
		v := r.view()
		for i, name := range some {
			activities[i], _, _ = v.describe(name)
		}
		r.mu.Unlock()
		if !yield(activities) {
			return
		}
	}
}

// regularMembers returns the devices that rows have named more than once, where one request serves
// all, and reports whether rows have named any. It forgets those that the scheduler has.
func (v *Survey) regularMembers() (names []string, some bool) {
	for name := range v.members {
		_, standing := v.Scheduler.DescribeMember(name, schedule.Description{})
		if _, retired := v.retired[name]; standing == schedule.Regular && !retired {
			names = append(names, name)
		} else if standing == schedule.Unknown {
			delete(v.members, name)
		}
	}
	slices.Sort(names)
	return names, len(v.members) > 0
}

// describe takes a listed device, or a member. Its failure is that of the queries that serve it.
func (v *Survey) describe(name string) (device.Activity, schedule.Description, Failure) {
	asked := name
	d, listed := v.Scheduler.Describe(name, v.at)
	if !listed {
		asked = ""
		d, _ = v.Scheduler.Describe(asked, v.at)
		d, _ = v.Scheduler.DescribeMember(name, d)
	}
	failure := v.failures[asked]
	activity := device.Activity{
		Name: name, Newest: d.Newest, Checked: d.LastQuery, Step: d.Step, Delay: v.delay, CatchingUp: d.Backlog > 0,
	}
	switch {
	case failure.Lane == schedule.Live:
		activity.Error, activity.FailingSince = failure.Error, failure.Since
	case !v.Status.DownSince.IsZero():
		activity.Error, activity.FailingSince = v.Status.LastFailure.Error, v.Status.DownSince
	case d.Missing.To.After(d.Newest.Add(d.Step)) && activity.State(v.silentAfter) == device.Silent:
		activity.Error = d.Missing.String()
	}
	return activity, d, failure
}
