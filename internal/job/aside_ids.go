package job

import "context"

// IDs returns the ids of the first items, up to most.
func (l AsideList) IDs(ctx context.Context, most int) (map[string]bool, error) {
	ids := map[string]bool{}
	for items, err := range l.Pages(ctx) {
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			ids[item.ID] = true
			if len(ids) == most {
				return ids, nil
			}
		}
	}
	return ids, nil
}
