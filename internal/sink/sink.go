// Package sink delivers collections to other systems. A sink follows one
// collection's log from a durable position, and keeps this invariant: every
// record before the position was either accepted by the destination or is
// durably set aside.
//
// This package decides what to send and when. Its sub-packages each speak to
// one kind of destination.
package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// ErrUnknown reports a name that no configured sink has.
var ErrUnknown = errors.New("no such sink")

// A Destination is a configured system to deliver to. Making one does no I/O.
type Destination interface {
	// String names the destination, without secrets.
	String() string
	// Encode turns one row, or a delete, into what Send needs, or returns nil
	// to send nothing. An error sets the record aside.
	Encode(ctx context.Context, in *Input) (Row, error)
	// Open connects. The stream is a short random name for this sink of this
	// store, the same on every node that shares the store.
	Open(ctx context.Context, stream string) (Session, error)
}

// A Session is one connection. After an error other than a refusal it is only closed.
type Session interface {
	// Send delivers a batch. If the fault lies with some of its records, the
	// error is a *Refusal or a Refusals.
	Send(ctx context.Context, batch Batch) error
	Close()
}

// A Transactional session applies what it is sent only at Commit, and keeps
// the sink's checkpoint itself. Opening one fences off all earlier sessions of
// its stream.
type Transactional interface {
	Session
	// Checkpoint returns what was last committed, or "".
	Checkpoint() string
	Commit(ctx context.Context, checkpoint string) error
}

// A Row is a list of fields whose meaning is its destination's.
type Row [][]byte

// A Message is one record, encoded.
type Message struct {
	ID   string
	Seq  int64
	Rows []Row

	deleted bool
	// encodeErr is why the record could not be encoded.
	encodeErr error
}

// A Batch is messages with distinct ids.
type Batch struct {
	// Pass stays the same while a sink repeats itself after a failure, and
	// changes when a user asks for records to be delivered again.
	Pass     string
	Messages []Message
}

// A Refusal says that the destination will not take a batch because of
// something in it. Its parts may be sent again.
type Refusal struct{ Reason error }

func (r *Refusal) Error() string { return r.Reason.Error() }
func (r *Refusal) Unwrap() error { return r.Reason }

// Refusals gives the reasons, by id, why some records of a batch were refused.
// The others were delivered.
type Refusals map[string]error

func (r Refusals) Error() string { return fmt.Sprintf("%d records were refused", len(r)) }

// Busy is a failure with the pause that the destination asked for.
type Busy struct {
	Reason error
	Wait   time.Duration
}

func (b *Busy) Error() string { return b.Reason.Error() }
func (b *Busy) Unwrap() error { return b.Reason }

// Spec is what all kinds of sink have in common.
type Spec struct {
	Name, Node         string
	Collection, Prefix string
	// Rows is nil if each record is one row.
	Rows  *jq.Expr
	Times timetext.Parser
	// A batch ends at Batch records, or before it would pass BatchBytes.
	Batch, BatchBytes int
}

// NewSpec reads the common keys of the sink called name.
func NewSpec(name, node string, cfg config.Sink) (Spec, error) {
	if record.CheckCollection(name) != nil {
		return Spec{}, errors.New("a sink's name takes a-z, 0-9, - and _, starting with a letter or digit")
	}
	spec := Spec{
		Name: name, Node: node, Collection: cmp.Or(cfg.Collection, name),
		Prefix: strings.ReplaceAll(cfg.Prefix, "{node}", node), Batch: cfg.Batch,
		BatchBytes: 1_000_000, // within what web servers take by default
	}
	if cfg.SQL != nil {
		spec.BatchBytes = 4 << 20
	}
	var rowsErr, zoneErr error
	spec.Rows, rowsErr = config.SinkJQ(cfg.Rows)
	spec.Times.Zone, zoneErr = timetext.LoadZone(cfg.Timezone)
	return spec, errors.Join(rowsErr, zoneErr)
}

// A Sink delivers one collection to one destination. All its state is in the
// store, so any process may report on it or give it orders.
type Sink struct {
	Spec
	destination Destination
	store       *store.Store
	log         *slog.Logger
	orders      job.Orders[orders]
	aside       job.AsideList
	// nullsChecked is set once the mapping has been tried on some records.
	nullsChecked atomic.Bool
}

// New returns a sink. It does no I/O.
func New(spec Spec, destination Destination, s *store.Store, log *slog.Logger) *Sink {
	return &Sink{
		Spec:        spec,
		destination: destination,
		store:       s,
		log:         log.With("sink", spec.Name),
		orders:      job.Orders[orders]{Store: s, Collection: stateCollection, ID: spec.Name},
		aside: job.AsideList{
			Store:      s,
			Collection: stateCollection,
			Prefix:     "aside/" + spec.Name + "/",
			Counter:    "totals/" + spec.Name,
		},
	}
}

// Lease names the lease that Run must be called under.
func (s *Sink) Lease() string { return "sink/" + s.Name }

// scope names the records that the sink follows.
func (s *Sink) scope() string { return s.Collection + "/" + s.Prefix }
