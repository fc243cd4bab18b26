package fetch

import "time"

// A fringe is a stretch at one end of a part in which an answer leaves room for a reading.
type fringe struct {
	span
	atStart bool
}

// uncovered returns an answer's fringes, unless there is no reason to doubt it there.
func (r *run) uncovered(a *answer, traits Traits, largest bool) (fringes []fringe) {
	if r.ends == (ends{}) {
		return nil
	}
	// The next live query asks from the newest reading again, and a gap is looked at.
	suspect := largest || a.window.length() > traits.Trusted() && !r.stepsByUnit(traits)
	suspect = suspect || r.live && r.isSurprising(a)
	if r.live && !suspect {
		return nil
	}
	if len(a.times) == 0 {
		return []fringe{{a.part, true}}
	}
	rows, slack := a.extent(), r.slack()
	if rows.from.Sub(a.part.from) > slack {
		fringes = append(fringes, fringe{span{a.part.from, earlier(rows.from, a.part.to)}, true})
	}
	if a.open {
		slack = 2 * r.grid.Period
		suspect = suspect || a.window.length() > traits.Range
	}
	if a.part.to.Sub(rows.to) > slack && (suspect || !a.open) {
		fringes = append(fringes, fringe{span{later(rows.to, a.part.from), a.part.to}, false})
	}
	return fringes
}

// isSurprising reports whether a large live answer lacks the newest reading known,
// or brings those of many periods, as after an outage. A new cap would show there first.
func (r *run) isSurprising(a *answer) bool {
	known := r.query.Grid.Anchor
	if len(a.times) < fewestCapped || !a.window.holds(known) {
		return false
	}
	news := a.within(span{known.Add(time.Millisecond), r.now})
	return r.lacksNewestKnown(a) || len(news) >= fewestCapped && a.part.to.Sub(known) > fewestCapped*r.grid.Period
}

func (r *run) lacksNewestKnown(a *answer) bool {
	known := r.query.Grid.Anchor
	return len(a.times) > 0 && a.part.holds(known) && !a.extent().holds(known)
}
