package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

func firstFrame(frames []byte) (Frame, error) {
	in, err := NewReader(io.MultiReader(strings.NewReader(Preamble), bytes.NewReader(frames)))
	if err != nil {
		return Frame{}, err
	}
	return in.Next(MaxFrame)
}

func decodeBatch(frames []byte) (Batch, error) {
	frame, err := firstFrame(frames)
	if err != nil {
		return Batch{}, err
	}
	return frame.Batch()
}

func sameBatch(a, b Batch) bool {
	return a.Collection == b.Collection && a.Through == b.Through &&
		slices.EqualFunc(
			a.Records, b.Records,
			func(a, b store.Incoming) bool { return a.ID == b.ID && a.Versions.Equal(b.Versions) },
		)
}

var versions = rapid.Custom(func(t *rapid.T) record.Version {
	v := record.Version{
		UpdatedAt: time.Unix(
			rapid.Int64Range(-1e9, 1e11).Draw(t, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(t, "nanoseconds"),
		).UTC(),
		Priority: rapid.Int32().Draw(t, "priority"),
		Tie:      rapid.SampledFrom([]time.Duration{0, record.DefaultTie, time.Hour}).Draw(t, "tie"),
		Basis:    rapid.Uint64().Draw(t, "basis"),
		Vector:   rapid.SliceOfN(rapid.Make[record.Counter](), 1, 4).Draw(t, "vector"),
	}
	if rapid.Bool().Draw(t, "live") {
		v.Data = rapid.SliceOfN(rapid.Byte(), 1, 40).Draw(t, "data")
	}
	return v
})

var batches = rapid.Custom(func(t *rapid.T) Batch {
	seq := rapid.Int64Range(0, 1e12).Draw(t, "seq")
	return Batch{
		Collection: "readings",
		Through: store.Position{
			Epoch: rapid.Uint64().Draw(t, "epoch"),
			Seq:   seq,
			Head:  seq + rapid.Int64Range(0, 9).Draw(t, "ahead"),
		},
		Records: rapid.SliceOf(rapid.Custom(func(t *rapid.T) store.Incoming {
			return store.Incoming{
				ID:       rapid.StringMatching(`[aéè/]{1,6}`).Draw(t, "id"),
				Versions: rapid.SliceOfN(versions, 1, 3).Draw(t, "versions"),
			}
		})).Draw(t, "records"),
	}
})

func TestBatchSurvivesTheWireAndNoPartOfItPassesForIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := batches.Draw(t, "batch")
		frame := AppendBatch(nil, sent)
		if got, err := decodeBatch(frame); err != nil || !sameBatch(got, sent) {
			t.Fatalf("got %v, %v", got, err)
		}
		if _, err := decodeBatch(
			frame[:rapid.IntRange(0, len(frame)-1).Draw(t, "cut")],
		); !errors.Is(
			err, io.ErrUnexpectedEOF,
		) {
			t.Fatalf("a cut frame gives %v", err)
		}
	})
}

func TestRecordOverTheLimitsCrossesAsItsIDAlone(t *testing.T) {
	crowd := slices.Repeat(record.Set{versions.Example(1)}, MaxVersions+1)
	got, err := decodeBatch(
		AppendBatch(
			nil, Batch{Records: []store.Incoming{{ID: "crowd", Versions: crowd}, {ID: "next", Versions: crowd[:1]}}},
		),
	)
	if err != nil || len(got.Records[0].Versions) != 0 || !got.Records[1].Versions.Equal(crowd[:1]) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestFrameCannotDecompressPastItsClaim(t *testing.T) {
	honest := AppendFrame(nil, KindBatch, make([]byte, 1<<20))
	_, width := binary.Uvarint(honest[1:])
	for claim, want := range map[uint64]error{1000: ErrMalformed, MaxFrame + 1: ErrTooLarge, 1 << 63: ErrTooLarge} {
		forged := append(binary.AppendUvarint([]byte{honest[0]}, claim), honest[1+width:]...)
		if _, err := decodeBatch(forged); !errors.Is(err, want) {
			t.Errorf("claiming %d bytes gives %v, want %v", claim, err, want)
		}
	}
}

// FuzzBatch feeds the columns directly, since a fuzzer cannot get past compression.
func FuzzBatch(f *testing.F) {
	for seed := range 5 {
		frame, _ := firstFrame(AppendBatch(nil, batches.Example(seed)))
		payload, _ := frame.payload()
		f.Add(payload)
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		batch, err := Frame{Kind: KindBatch, Size: len(payload), body: payload}.Batch()
		if err != nil {
			return
		}
		if again, err := decodeBatch(AppendBatch(nil, batch)); err != nil || !sameBatch(again, batch) {
			t.Fatalf("%v comes back as %v, %v", batch, again, err)
		}
	})
}

func FuzzLineage(f *testing.F) {
	f.Add([]byte("AAAAAAAAAAEC"))
	f.Fuzz(func(t *testing.T, text []byte) {
		var lineage, again Lineage
		if lineage.UnmarshalText(text) != nil {
			return
		}
		text, _ = lineage.MarshalText()
		if err := again.UnmarshalText(text); err != nil || !slices.Equal(again, lineage) {
			t.Fatalf("%v comes back as %v, %v", lineage, again, err)
		}
	})
}

func FuzzStream(f *testing.F) {
	hello := Hello{
		Tag:             1,
		Lineage:         Lineage{{Writer: 1, Count: 2}},
		HeartbeatMillis: 1000,
		Topics:          []Topic{{Collection: "readings", Pull: &Pull{Want: []string{"a"}}}},
	}
	f.Add(AppendFrame(AppendBatch(AppendMessage([]byte(Preamble), hello), batches.Example(1)), KindEnd, nil))
	f.Fuzz(func(t *testing.T, stream []byte) {
		in, err := NewReader(bytes.NewReader(stream))
		for err == nil {
			var frame Frame
			if frame, err = in.Next(MaxHello); err != nil {
				return
			}
			if payload, err := frame.payload(); err == nil && len(payload) > MaxHello {
				t.Fatalf("a payload of %d bytes got past the limit", len(payload))
			}
			var hello Hello
			if frame.Decode(&hello) == nil && hello.Check() == nil && hello.Heartbeat() < 0 {
				t.Fatalf("a heartbeat of %v", hello.Heartbeat())
			}
			_, _ = frame.Batch()
		}
	})
}

func TestAnyConfiguredHeartbeatIsKeptTo(t *testing.T) {
	for _, asked := range []time.Duration{config.MinHeartbeat, config.MaxHeartbeat} {
		hello := Hello{HeartbeatMillis: asked.Milliseconds()}
		if got := hello.Heartbeat(); got != asked {
			t.Errorf("asked for %s, and got %s", asked, got)
		}
	}
}
