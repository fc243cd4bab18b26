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
	upload upload
	// pull asks for changes, and wait keeps the reply open until there are some.
	pull, wait bool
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
	// part is set until the peer has confirmed it.
	part *uploadPart
	seen []store.Position
	// wanted lists the ids asked for, and missing those of them that have yet to come.
	wanted  []string
	missing map[string]bool
}

// maxWantedBytes bounds the ids that one request asks for, with room for JSON's escapes.
const maxWantedBytes = wire.MaxHello / 16

func (l *Link) encode(r *request) []byte {
	hello := wire.Hello{
		Identity: l.settings.Identity,
		Clock:    time.Now().Unix(),
		Tag:      l.tag,
		Lineage:  r.lineage,
		Follow:   l.state.following(),
		Survey:   r.survey,
	}
	if l.grant != nil {
		hello.Terms = wire.Terms(*l.grant)
	}
	r.asks = map[string]*ask{}
	for _, part := range r.upload.parts {
		if len(part.ids) > 0 {
			r.asks[part.track.name] = &ask{track: part.track, part: part}
		}
	}
	// A request asks for ids only if it has no records, so that a 413 has one possible cause.
	room := 0
	if r.pull || r.survey {
		hello.BatchBytes, hello.Discover = l.pace.now(), l.openEnded(config.Push)
		if r.upload.records == 0 {
			room = min(hello.BatchBytes/2, maxWantedBytes)
		}
	}
	if len(l.stopped) > 0 {
		// The topics do not show all that this node pulls, and the peer must not prune by them.
		hello.BatchBytes = 0
	}
	if r.wait {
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
	body := append(wire.AppendMessage([]byte(wire.Preamble), hello), r.upload.frames...)
	return wire.AppendFrame(body, wire.KindEnd, nil)
}

// topic needs the track's lock. It says no more than the peer cannot infer.
func (l *Link) topic(a *ask, pull bool, room *int) wire.Topic {
	t := a.track
	a.seen = t.state.Seen
	if !pull || t.pull.Empty() {
		return wire.Topic{Collection: t.name, Seen: a.seen}
	}
	reader := t.state.Pull
	a.missing = map[string]bool{}
	for _, id := range t.incoming.due {
		if *room <= 0 || len(a.wanted) == wire.MaxWanted {
			break
		}
		a.wanted = append(a.wanted, id)
		a.missing[id] = true
		*room -= len(id) + 4
	}
	asked := &wire.Pull{After: reader.After, Want: a.wanted, Refused: len(t.incoming.reasons)}
	asked.Skip = slices.DeleteFunc(
		slices.Clone(reader.Skip), func(m wire.Mark) bool { return m.Tag == l.tag || m.Through <= reader.After.Seq },
	)
	if !t.pull.Covers(l.grant.Readable(t.name)) {
		asked.Prefixes = t.pull
	}
	return wire.Topic{Collection: t.name, Seen: without(a.seen, reader.After), Pull: asked}
}
