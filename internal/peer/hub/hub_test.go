package hub_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/peer/checksum"
	"github.com/syncline/syncline/internal/peer/hub"
	"github.com/syncline/syncline/internal/peer/peertest"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
)

// caller speaks the protocol by hand, so that it can break the rules.
type caller struct {
	*peertest.Node
	t     *testing.T
	link  *auth.Endpoint
	terms string
}

func newCaller(t *testing.T) caller {
	n := peertest.NewNode(t, peertest.SQLite)
	link, err := auth.Dial(
		n.URL, n.Token("edge", "readings:rw:gw-1/", "prices:r", "alarms:w").Reveal(), auth.DialOptions{},
	)
	if err != nil {
		t.Fatal(err)
	}
	grants, err := n.Tokens.List(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return caller{Node: n, t: t, link: link, terms: wire.Terms(grants[0])}
}

func (c caller) post(path string, body []byte) (status int, answer []byte) {
	response, err := c.link.Client.Post(c.URL+path, wire.MediaType, bytes.NewReader(body))
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	if answer, err = io.ReadAll(response.Body); err != nil {
		c.t.Fatal(err)
	}
	return response.StatusCode, answer
}

func (c caller) request(topic wire.Topic, batches ...wire.Batch) []byte {
	body := wire.AppendMessage(
		[]byte(wire.Preamble),
		wire.Hello{Tag: 7, Clock: time.Now().Unix() - 3600, Terms: c.terms, Topics: []wire.Topic{topic}},
	)
	for _, batch := range batches {
		body = wire.AppendBatch(body, batch)
	}
	return wire.AppendFrame(body, wire.KindEnd, nil)
}

// exchange returns the ids that were refused and those that were sent back.
func (c caller) exchange(body []byte) (refused, sent []string) {
	status, answer := c.post(wire.Path, body)
	in, err := wire.NewReader(bytes.NewReader(answer))
	for err == nil {
		var frame wire.Frame
		if frame, err = in.Next(wire.MaxFrame); err == nil && frame.Kind == wire.KindEnd {
			return refused, sent
		}
		var result wire.Result
		_ = frame.Decode(&result)
		for _, refusal := range result.Refused {
			refused = append(refused, refusal.ID)
		}
		batch, _ := frame.Batch()
		for _, r := range batch.Records {
			sent = append(sent, r.ID)
		}
	}
	c.t.Fatalf("%d %s: %v", status, answer, err)
	return nil, nil
}

func incoming(id, data string) store.Incoming {
	return store.Incoming{
		ID: id,
		Versions: record.Set{
			{Vector: record.Vector{{Writer: 1, Count: 1}}, UpdatedAt: time.Unix(0, 0), Data: record.Data(data)},
		},
	}
}

func TestEachBadRecordIsRefusedAlone(t *testing.T) {
	c := newCaller(t)
	refused, _ := c.exchange(
		c.request(wire.Topic{Collection: "readings"}, wire.Batch{Collection: "readings", Records: []store.Incoming{
			incoming(
				"gw-17/outside", `{}`,
			),
			incoming("gw-1/broken", `{"a":`),
			incoming("gw-1/array", `[1]`),
			incoming("gw-1/spaced", `{ }`),
			incoming(
				"gw-1/deep", strings.Repeat(`{"a":`, 300)+"1"+strings.Repeat("}", 300),
			),
			incoming("gw-1/\xff", `{}`),
			{ID: "gw-1/empty"},
			incoming("gw-1/good", `{}`),
		}}),
	)
	if stored := c.Export("readings"); len(refused) != 7 || len(stored) != 1 || stored["gw-1/good"] == nil {
		t.Errorf("refused %q and stored %v", refused, stored)
	}
}

func TestPullKeepsToTheToken(t *testing.T) {
	c := newCaller(t)
	_, err := c.Store.Write(
		t.Context(), "readings", store.Change{ID: "gw-1/a", Data: record.Data(`{}`)},
		store.Change{ID: "gw-17/a", Data: record.Data(`{}`)},
	)
	if err != nil {
		t.Fatal(err)
	}
	_, sent := c.exchange(
		c.request(
			wire.Topic{Collection: "readings", Pull: &wire.Pull{Prefixes: []string{"gw-"}, Want: []string{"gw-17/a"}}},
		),
	)
	if !slices.Equal(sent, []string{"gw-1/a"}) {
		t.Errorf("sent %q", sent)
	}
	edges, err := hub.Edges(t.Context(), c.Store, c.Tokens, time.Now())
	if err != nil || !strings.Contains(fmt.Sprint(edges[0].Skew.Warnings()), "behind") {
		t.Errorf("the caller's slow clock is not reported: %+v, %v", edges, err)
	}
}

func TestBadRequestsGetAClearStatus(t *testing.T) {
	c := newCaller(t)
	readings, one := wire.Topic{Collection: "readings"}, []store.Incoming{incoming("gw-1/a", `{}`)}
	whole := c.request(readings)
	full := wire.Batch{Collection: "readings", Records: slices.Repeat(one, wire.MaxBatchRecords)}
	for _, test := range []struct {
		path   string
		body   []byte
		status int
		detail string
	}{
		{wire.Path, []byte(`{"entries":[]}`), http.StatusBadRequest, "plain clients"},
		{wire.Path, []byte("SYNC\x02"), http.StatusBadRequest, "upgrade the older node"},
		{wire.Path, nil, http.StatusBadRequest, "ends before"},
		{wire.Path, whole[:len(whole)-1], http.StatusBadRequest, "ends before"},
		{wire.Path, slices.Concat(whole, whole), http.StatusBadRequest, "after its end"},
		{wire.Path, []byte(wire.Preamble + "\x01\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80"), http.StatusBadRequest, "size"},
		{wire.Path, wire.AppendFrame([]byte(wire.Preamble), wire.KindHello, make([]byte, wire.MaxHello+1)), http.StatusRequestEntityTooLarge, "1 MiB"},
		{wire.Path, c.request(wire.Topic{Collection: "_tokens", Pull: &wire.Pull{}}), http.StatusBadRequest, "_tokens"},
		{wire.Path, c.request(wire.Topic{Collection: "secrets"}), http.StatusForbidden, "may not read"},
		{wire.Path, c.request(wire.Topic{Collection: "alarms", Pull: &wire.Pull{}}), http.StatusForbidden, "may not read"},
		{wire.Path, c.request(wire.Topic{Collection: "prices"}, wire.Batch{Collection: "prices", Records: one}), http.StatusForbidden, "may not write"},
		{wire.Path, c.request(readings, wire.Batch{Collection: "alarms", Records: one}), http.StatusBadRequest, "does not name"},
		{wire.Path, c.request(readings, slices.Repeat([]wire.Batch{full}, 6)...), http.StatusRequestEntityTooLarge, "50000 records"},
		{checksum.Path, []byte(`{"collection":"readings","prefixes":[""],"ranges":[]}`), http.StatusForbidden, "may not read"},
		{checksum.Path, []byte(`{"collection":"prices","prefixes":[""],"ranges":[{"count":999999}]}`), http.StatusRequestEntityTooLarge, "ranges"},
	} {
		if status, answer := c.post(
			test.path, test.body,
		); status != test.status ||
			!bytes.Contains(answer, []byte(test.detail)) {
			t.Errorf("%.60q: got %d %.200s, want %d with %q", test.body, status, answer, test.status, test.detail)
		}
	}
}
