package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// Limits of one request.
const (
	MaxTopics         = 1000
	MaxRequestRecords = 50_000
	MaxWanted         = 1000
	MaxMarks          = 8
	MaxSeen           = 64
	MaxPrefixes       = 1000
	maxLabel          = 255
)

// MaxWait is how long a reply waits for changes before it ends without any.
const MaxWait = time.Hour

// The range that the time between beats is kept to.
const (
	minHeartbeat = 100 * time.Millisecond
	maxHeartbeat = 30 * time.Minute
)

// Identity is what each side says of itself.
type Identity struct {
	Node     string `json:"node,omitempty"`
	Software string `json:"software,omitempty"`
}

// Hello opens a request.
type Hello struct {
	Identity
	// Clock is the caller's time, in Unix seconds.
	Clock int64 `json:"clock"`
	// Terms is the digest of the grant that the caller planned by.
	Terms string `json:"terms,omitempty"`
	// Tag marks the records that the caller pushes, so that they are not sent
	// back. It is random and never outlives the calling process: a restored or
	// cloned node must get what was pushed in its name.
	Tag uint64 `json:"tag"`
	// Lineage is cut to its first counter while the callee is known to have had it whole.
	Lineage Lineage `json:"lineage,omitempty"`
	// Follow says that more requests will come soon.
	Follow bool `json:"follow,omitempty"`
	// HeartbeatMillis, unless zero, asks a reply that has no records to wait for some.
	HeartbeatMillis int64 `json:"heartbeat,omitempty"`
	// BatchBytes is the size of the reply's first batch, before compression. It is
	// zero unless Topics shows all that the caller pulls.
	BatchBytes int `json:"batch,omitempty"`
	// Survey says that the caller moves no records, whatever it does at other times.
	Survey bool `json:"survey,omitempty"`
	// Discover asks for an Offer of readable collections that Topics lacks.
	Discover bool    `json:"discover,omitempty"`
	Topics   []Topic `json:"topics,omitempty"`
}

// A Topic is the caller's state of one collection.
type Topic struct {
	Collection string `json:"collection"`
	// Seen lists positions of the callee's log that the caller relies on.
	Seen []store.Position `json:"seen,omitempty"`
	Pull *Pull            `json:"pull,omitempty"`
}

// Pull asks for a collection's changes, and acknowledges those up to After.
type Pull struct {
	After store.Position `json:"after,omitzero"`
	// Prefixes narrows what the token may read. None leaves it as it is.
	Prefixes []string `json:"prefixes,omitempty"`
	// Skip names what the caller pushed under earlier tags.
	Skip []Mark `json:"skip,omitempty"`
	// Want asks for records by id, wherever they stand in the log.
	Want []string `json:"want,omitempty"`
	// Refused counts the records before After that the caller could not store.
	Refused int `json:"refused,omitempty"`
}

// A Mark stands for the entries of a log that carry a tag, up to a Seq. The
// other side is known to have them.
type Mark struct {
	Tag     uint64 `json:"tag"`
	Through int64  `json:"through"`
}

// Welcome opens a reply.
type Welcome struct {
	Identity
	Clock int64 `json:"clock"`
	// Grant is set if the request's Terms are not its digest. Nothing else was done then.
	Grant *auth.Grant `json:"grant,omitempty"`
}

// A Result reports on one topic, if there is anything to say.
type Result struct {
	Collection string `json:"collection"`
	// Lost says that the log does not know the caller's positions, so both
	// directions must start over. No other field counts then.
	Lost bool `json:"lost,omitempty"`
	// Failed says that the callee cannot read or write the collection. No other field counts
	// then. The reply has no end frame, so that a caller which ignores this field fails too.
	Failed bool `json:"failed,omitempty"`
	// Checked can stand in for all of the topic's Seen from now on.
	Checked store.Position `json:"checked,omitzero"`
	// Stored is set once the pushed batches are durable: the end of the log then.
	Stored *store.Position `json:"stored,omitempty"`
	// Changed counts the pushed records that brought something new.
	Changed int       `json:"changed,omitempty"`
	Refused []Refusal `json:"refused,omitempty"`
	Future  *Future   `json:"future,omitempty"`
	// PrunedThrough tells a pull that starts over that records stored up to then may be gone.
	PrunedThrough time.Time `json:"prunedThrough,omitzero"`
}

// A Refusal is a record that its receiver did not store.
type Refusal struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// Future is a record that arrived before the time that it says it was written.
type Future struct {
	Collection string    `json:"collection"`
	ID         string    `json:"id"`
	UpdatedAt  time.Time `json:"updatedAt"`
	ReceivedAt time.Time `json:"receivedAt"`
}

// An Offer names collections that the caller may want as topics.
type Offer struct {
	Collections []string `json:"collections"`
}

func (Hello) kind() Kind   { return KindHello }
func (Welcome) kind() Kind { return KindWelcome }
func (Result) kind() Kind  { return KindResult }
func (Offer) kind() Kind   { return KindOffer }

// Terms returns the digest of what a grant allows.
func Terms(grant auth.Grant) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%t %q", grant.Admin, grant.Rules))
	return hex.EncodeToString(sum[:8])
}

// Heartbeat returns the time between beats, or zero if the reply must not wait.
func (h *Hello) Heartbeat() time.Duration {
	if h.HeartbeatMillis <= 0 {
		return 0
	}
	return max(minHeartbeat, time.Duration(min(h.HeartbeatMillis, maxHeartbeat.Milliseconds()))*time.Millisecond)
}

// Check tests a decoded Hello against the protocol's rules and limits.
func (h *Hello) Check() error {
	switch {
	case h.Tag == 0:
		return fmt.Errorf("%w: the tag is missing", ErrMalformed)
	case len(h.Topics) > MaxTopics:
		return fmt.Errorf("%w: a request may name %d collections", ErrTooLarge, MaxTopics)
	case len(h.Lineage) > MaxLineage:
		return fmt.Errorf("%w: a lineage may name %d writers", ErrTooLarge, MaxLineage)
	case max(len(h.Node), len(h.Software)) > maxLabel:
		return fmt.Errorf("%w: a node's name and version may have %d bytes", ErrTooLarge, maxLabel)
	}
	named := make(map[string]bool, len(h.Topics))
	for _, topic := range h.Topics {
		if err := record.CheckCollection(topic.Collection); err != nil || named[topic.Collection] {
			return fmt.Errorf("%w: collection %.120q is invalid or named twice", ErrMalformed, topic.Collection)
		}
		named[topic.Collection] = true
		pull := topic.Pull
		if len(topic.Seen) > MaxSeen || pull != nil &&
			(len(pull.Skip) > MaxMarks || len(pull.Want) > MaxWanted || len(pull.Prefixes) > MaxPrefixes) {
			return fmt.Errorf("%w: a collection may have %d seen positions, %d marks, %d wanted ids and %d prefixes",
				ErrTooLarge, MaxSeen, MaxMarks, MaxWanted, MaxPrefixes)
		}
	}
	return nil
}
