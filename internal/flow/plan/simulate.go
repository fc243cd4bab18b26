package plan

import (
	"cmp"
	"container/heap"

	"github.com/syncline/syncline/internal/config"
)

// simulation plays a run on a virtual clock, taking locks as the runner does:
// one table at a time in name order, each first come, first served.
type simulation struct {
	graph     *Graph
	mechanism config.Mechanism
	costs     []Cost
	scheduler *Scheduler
	steps     []Step
	locked    []int // by service: how many of its read locks it holds
	locks     map[string]*tableLock
	events    events
	now       Seconds
}

func simulate(g *Graph, costs []Cost, m config.Mechanism, parallel int) []Step {
	s := &simulation{
		graph: g, mechanism: m, costs: costs, scheduler: NewScheduler(g, m, parallel),
		steps: make([]Step, len(g.Nodes)), locked: make([]int, len(g.Nodes)), locks: map[string]*tableLock{},
	}
	s.startReady()
	for len(s.events) > 0 {
		e := heap.Pop(&s.events).(event)
		s.now = e.at
		s.handle(e)
	}
	return s.steps
}

func (s *simulation) startReady() {
	for i, ok := s.scheduler.Next(); ok; i, ok = s.scheduler.Next() {
		s.steps[i] = s.graph.Nodes[i].Step()
		s.schedule(0, event{service: i})
	}
}

func (s *simulation) schedule(delay Seconds, e event) {
	e.at = s.now + delay
	heap.Push(&s.events, e)
}

func (s *simulation) handle(e event) {
	i := e.service
	node, step := &s.graph.Nodes[i], &s.steps[i]
	switch {
	case !e.unlock && !e.write:
		s.request(node.Locks[s.locked[i]], e)
	case !e.write:
		step.ReadUnlock = s.now
		for _, table := range node.Locks {
			s.release(table)
		}
		s.schedule(Seconds(s.costs[i].Exec), event{service: i, write: true})
	case !e.unlock:
		step.ExecDone = s.now
		s.request(node.Writes, e)
	default:
		step.WriteUnlock = s.now
		s.release(node.Writes)
		s.scheduler.Finish(i)
		s.startReady()
	}
}

func (s *simulation) granted(request event) {
	i := request.service
	node, step, cost := &s.graph.Nodes[i], &s.steps[i], s.costs[i]
	if request.write {
		step.WriteLock, step.WriteWait, step.BytesWritten = s.now, s.now-step.ExecDone, cost.WriteBytes
		s.schedule(Seconds(cost.Write), event{service: i, write: true, unlock: true})
		return
	}
	s.locked[i]++
	if s.locked[i] < len(node.Locks) {
		s.schedule(0, request)
		return
	}
	var ready Seconds
	for _, p := range node.Predecessors {
		ready = max(ready, s.steps[p].WriteUnlock)
	}
	step.ReadLock, step.ReadWait, step.BytesRead = s.now, s.now-ready, s.graph.spread(node, cost.ReadBytes)
	s.schedule(Seconds(cost.Read), event{service: i, unlock: true})
}

type tableLock struct {
	holders   int
	exclusive bool
	queue     []event
}

func (s *simulation) request(table string, request event) {
	if s.locks[table] == nil {
		s.locks[table] = &tableLock{}
	}
	lock := s.locks[table]
	lock.queue = append(lock.queue, request)
	s.grant(lock)
}

func (s *simulation) release(table string) {
	lock := s.locks[table]
	lock.holders--
	s.grant(lock)
}

func (s *simulation) grant(lock *tableLock) {
	locking := s.mechanism != config.Isolated && s.mechanism != config.None
	for len(lock.queue) > 0 {
		next := lock.queue[0]
		exclusive := next.write || s.mechanism == config.Queue
		if locking && lock.holders > 0 && (exclusive || lock.exclusive) {
			return
		}
		lock.queue, lock.exclusive = lock.queue[1:], exclusive
		lock.holders++
		s.granted(next)
	}
}

// event is a service asking for a lock or giving its locks up.
type event struct {
	at      Seconds
	service int
	write   bool
	unlock  bool
}

// events is a heap. Within one instant unlocks come first, so that all the
// services that they set going ask for locks in the order of declaration.
type events []event

func (h events) Less(i, j int) bool {
	a, b := h[i], h[j]
	if a.at == b.at && a.unlock != b.unlock {
		return a.unlock
	}
	return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.service, b.service)) < 0
}

func (h events) Len() int      { return len(h) }
func (h events) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *events) Push(e any)   { *h = append(*h, e.(event)) }

func (h *events) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
