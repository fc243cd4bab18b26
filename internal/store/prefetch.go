package store

import "slices"

// Small updates that share a commit would each cost a round trip for their
// look-up. Those that name their ids beforehand share one.

// maxPrefetched is the most ids of an update that is small enough to share a look-up.
const maxPrefetched = 16

// prefetch loads the rows of a small request, with those of the small requests that wait behind it.
func (s *stage) prefetch(req *request, queue *writeQueue) error {
	if len(req.ids) == 0 || len(req.ids) > maxPrefetched || s.hasPrefetched(req.ids[0]) {
		return nil
	}
	ids := slices.Clone(req.ids)
	queue.mu.Lock()
	for _, other := range queue.waiting {
		if len(other.ids) <= maxPrefetched {
			ids = append(ids, other.ids...)
		}
	}
	queue.mu.Unlock()
	rows, err := s.writer.Load(ids)
	if err != nil {
		return err
	}
	s.prefetched = make(map[string]Row, len(ids))
	for i, id := range ids {
		s.prefetched[id] = rows[i]
	}
	return nil
}

func (s *stage) hasPrefetched(id string) bool {
	_, ok := s.prefetched[id]
	return ok
}

func (s *stage) load(ids []string) ([]Row, error) {
	if slices.ContainsFunc(ids, func(id string) bool { return !s.hasPrefetched(id) }) {
		return s.writer.Load(ids)
	}
	rows := make([]Row, len(ids))
	for i, id := range ids {
		rows[i] = s.prefetched[id]
	}
	return rows, nil
}
