package plan

import (
	"cmp"
	"maps"
	"slices"
)

// Conflict is a stretch of time in which a table is written while another
// service reads or writes it.
type Conflict struct {
	Table    string   `json:"table"`
	From     Seconds  `json:"from"`
	To       Seconds  `json:"to"`
	Services []string `json:"services"`
}

// Conflicts returns the table's conflicts, earliest first.
func (t Table) Conflicts() []Conflict {
	type edge struct {
		at     Seconds
		change int // +1 at an operation's start, -1 at its end
		op     Operation
	}
	var edges []edge
	for _, op := range t.Operations {
		if op.To > op.From {
			edges = append(edges, edge{op.From, +1, op}, edge{op.To, -1, op})
		}
	}
	slices.SortStableFunc(
		edges, func(a, b edge) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.change, b.change)) },
	)

	var conflicts []Conflict
	var open *Conflict
	active, writers := map[string]bool{}, 0
	for _, e := range edges {
		if e.change > 0 {
			active[e.op.Service] = true
		} else {
			delete(active, e.op.Service)
		}
		if e.op.Write {
			writers += e.change
		}
		switch colliding := writers > 0 && len(active) > 1; {
		case colliding && open == nil:
			open = &Conflict{Table: t.Name, From: e.at, Services: slices.Collect(maps.Keys(active))}
		case colliding && e.change > 0:
			open.Services = append(open.Services, e.op.Service)
		case !colliding && open != nil:
			slices.Sort(open.Services)
			open.To, open.Services = e.at, slices.Compact(open.Services)
			conflicts, open = append(conflicts, *open), nil
		}
	}
	return conflicts
}
