package tail

// An index finds the waiters whose prefixes match an id, with one look-up for
// each length of prefix in use.
type index struct {
	byPrefix map[string]map[*waiter]struct{}
	lengths  map[int]int // to the number of prefixes that long
}

func newIndex() index {
	return index{byPrefix: map[string]map[*waiter]struct{}{}, lengths: map[int]int{}}
}

func (x index) empty() bool { return len(x.byPrefix) == 0 }

func (x index) add(w *waiter) {
	for _, prefix := range w.Prefixes {
		if x.byPrefix[prefix] == nil {
			x.byPrefix[prefix] = map[*waiter]struct{}{}
			x.lengths[len(prefix)]++
		}
		x.byPrefix[prefix][w] = struct{}{}
	}
}

func (x index) remove(w *waiter) {
	for _, prefix := range w.Prefixes {
		waiters, found := x.byPrefix[prefix]
		if delete(waiters, w); !found || len(waiters) > 0 {
			continue
		}
		delete(x.byPrefix, prefix)
		if x.lengths[len(prefix)]--; x.lengths[len(prefix)] == 0 {
			delete(x.lengths, len(prefix))
		}
	}
}

func (x index) lookUp(id string) (found []*waiter) {
	for length := range x.lengths {
		if length <= len(id) {
			for w := range x.byPrefix[id[:length]] {
				found = append(found, w)
			}
		}
	}
	return found
}

func (x index) all() (found []*waiter) {
	for _, waiters := range x.byPrefix {
		for w := range waiters {
			found = append(found, w)
		}
	}
	return found
}
