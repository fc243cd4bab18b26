package schedule

import "container/heap"

// place is a device's position in one lane.
type place struct {
	inFlight bool
	device   *device
	queue    *queue
	index    int
	due      float64
	// notBefore holds the lane back after a failure.
	notBefore float64
	failures  int
}

// leave takes the place out of its queue, if it is in one.
func (p *place) leave() {
	if p.queue != nil {
		heap.Remove(p.queue, p.index)
	}
}

// queue orders places by when they are due, then by name, so that the order of
// queries depends on nothing else.
type queue []*place

func (q *queue) join(p *place, due float64) {
	p.leave()
	p.due = onTick(max(due, p.notBefore))
	heap.Push(q, p)
}

// dueBy returns the first place if it is due.
func (q *queue) dueBy(now float64) *place {
	if len(*q) == 0 || (*q)[0].due > now {
		return nil
	}
	return (*q)[0]
}

func (q *queue) Len() int { return len(*q) }

func (q *queue) Less(i, j int) bool {
	a, b := (*q)[i], (*q)[j]
	return a.due < b.due || a.due == b.due && a.device.name < b.device.name
}

func (q *queue) Swap(i, j int) {
	s := *q
	s[i], s[j] = s[j], s[i]
	s[i].index, s[j].index = i, j
}

func (q *queue) Push(item any) {
	p := item.(*place)
	p.queue, p.index = q, len(*q)
	*q = append(*q, p)
}

func (q *queue) Pop() any {
	s := *q
	p := s[len(s)-1]
	s[len(s)-1], p.queue = nil, nil
	*q = s[:len(s)-1]
	return p
}
