package poll

// takeTurn waits until no other query is committing a state of these devices.
// A device's live and history queries run side by side, and the state that one
// stores must not speak for readings that the other has yet to commit.
func (r *Runner) takeTurn(devices []string) (done func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := 0; i < len(devices); i++ {
		if other := r.settling[devices[i]]; other != nil {
			r.mu.Unlock()
			<-other
			r.mu.Lock()
			i = -1
		}
	}
	mine := make(chan struct{})
	for _, name := range devices {
		r.settling[name] = mine
	}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, name := range devices {
			delete(r.settling, name)
		}
		close(mine)
	}
}
