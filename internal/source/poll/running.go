package poll

import "sync"

// Running knows the runners of a process. Its zero value is ready.
type Running struct{ runners sync.Map }

func (all *Running) add(r *Runner) (remove func()) {
	if all == nil {
		return func() {}
	}
	all.runners.Store(r, r)
	return func() { all.runners.Delete(r) }
}

func (all *Running) each(yield func(*Runner) bool) {
	if all != nil {
		all.runners.Range(func(_, found any) bool { return yield(found.(*Runner)) })
	}
}

// RetryNow calls that method of every runner.
func (all *Running) RetryNow() {
	for runner := range all.each {
		runner.RetryNow()
	}
}

// find returns the runner that polls the whole of a source, or nil.
func (all *Running) find(source string) *Runner {
	for runner := range all.each {
		if runner.Name == source && runner.opts.Part.Owns == nil {
			return runner
		}
	}
	return nil
}
