package store

import "slices"

// Small updates that share a commit would each cost a round trip for their
// look-up. Those that name their ids beforehand share one.

// maxForeseen is the most ids of an update that is small enough to share a look-up.
const maxForeseen = 16

// foreseen returns ids, and those of the small requests that are waiting.
func (q *writeQueue) foreseen(ids []string) []string {
	q.mu.Lock()
	defer q.mu.Unlock()
	ids = slices.Clone(ids)
	for _, req := range q.waiting {
		if len(req.ids) <= maxForeseen {
			ids = append(ids, req.ids...)
		}
	}
	return ids
}

func (s *stage) foresee(ids []string) error {
	rows, err := s.writer.Load(ids)
	if err != nil {
		return err
	}
	s.foreseen = make(map[string]Row, len(ids))
	for i, id := range ids {
		s.foreseen[id] = rows[i]
	}
	return nil
}

func (s *stage) foresaw(id string) bool {
	_, ok := s.foreseen[id]
	return ok
}

func (s *stage) load(ids []string) ([]Row, error) {
	if slices.ContainsFunc(ids, func(id string) bool { return !s.foresaw(id) }) {
		return s.writer.Load(ids)
	}
	rows := make([]Row, len(ids))
	for i, id := range ids {
		rows[i] = s.foreseen[id]
	}
	return rows, nil
}
