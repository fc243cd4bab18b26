package peer

import (
	"slices"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/store"
)

// A request is one exchange, and what has come of it so far.
type request struct {
	parcel *parcel
	// pull asks for changes, and hold waits for them.
	pull, hold bool
	// survey asks only for the peer's terms and collections.
	survey bool

	lineage wire.Lineage
	asks    map[string]*ask
	// replan says that the reply has voided the plan.
	replan bool
}

// An ask is what a request said of one collection.
type ask struct {
	track *track
	// load is set until the peer has confirmed it.
	load *load
	seen []store.Position
	// wanted lists the ids asked for, and arrived those that came.
	wanted  []string
	arrived map[string]bool
}

// maxWantedBytes bounds the ids that one request asks for, with room for JSON's escapes.
const maxWantedBytes = wire.MaxHello / 16

func (l *Link) encode(r *request) []byte {
	hello := wire.Hello{Identity: l.settings.Identity, Clock: time.Now().Unix(), Tag: l.tag, Lineage: r.lineage, Follow: l.journal.following(), Survey: r.survey}
	if l.grant != nil {
		hello.Terms = wire.Terms(*l.grant)
	}
	r.asks = map[string]*ask{}
	for _, ld := range r.parcel.loads {
		if len(ld.ids) > 0 {
			r.asks[ld.track.name] = &ask{track: ld.track, load: ld}
		}
	}
	// Ids go only without records, so that a 413 has one possible cause.
	room := 0
	if r.pull || r.survey {
		hello.BatchBytes, hello.Discover = l.pace.now(), l.openEnded(config.Push)
		if r.parcel.records == 0 {
			room = min(hello.BatchBytes/2, maxWantedBytes)
		}
	}
	if r.hold {
		hello.HeartbeatMillis = l.settings.Heartbeat.Milliseconds()
	}
	for _, t := range l.tracks {
		if r.asks[t.name] == nil && (r.pull || r.survey) {
			r.asks[t.name] = &ask{track: t}
		}
		if a := r.asks[t.name]; a != nil {
			t.locked(func() { hello.Topics = append(hello.Topics, l.topic(a, r.pull, &room)) })
		}
	}
	body := append(wire.AppendMessage([]byte(wire.Preamble), hello), r.parcel.frames...)
	return wire.AppendFrame(body, wire.KindEnd, nil)
}

// topic needs the track's lock. It says no more than the peer cannot infer.
func (l *Link) topic(a *ask, pull bool, room *int) wire.Topic {
	t := a.track
	a.seen = t.state.Seen
	if !pull || t.pull.Empty() {
		return wire.Topic{Collection: t.name, Seen: a.seen}
	}
	leg := t.state.Pull
	for _, id := range t.incoming.due {
		if *room <= 0 || len(a.wanted) == wire.MaxWanted {
			break
		}
		a.wanted, *room = append(a.wanted, id), *room-len(id)-4
	}
	asked := &wire.Pull{After: leg.After, Want: a.wanted, Refused: len(t.incoming.reasons)}
	asked.Skip = slices.DeleteFunc(slices.Clone(leg.Skip), func(m wire.Mark) bool { return m.Tag == l.tag || m.Through <= leg.After.Seq })
	if !t.pull.Covers(l.grant.Readable(t.name)) {
		asked.Prefixes = t.pull
	}
	return wire.Topic{Collection: t.name, Seen: without(a.seen, leg.After), Pull: asked}
}
