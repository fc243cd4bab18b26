package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/syncline/syncline/internal/auth"
	"github.com/syncline/syncline/internal/auth/keyring"
	"github.com/syncline/syncline/internal/demo/sim"
	"github.com/syncline/syncline/internal/peer/wire"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/store"
)

// simulatedEdge speaks the real protocol on connections of its own, but keeps no store.
type simulatedEdge struct {
	link   *auth.Endpoint
	prefix string
	hello  wire.Hello

	pushed uint64
	stored []store.Position
}

func newSimulatedEdge(s *store.Store, url string, number int) (*simulatedEdge, error) {
	name := fmt.Sprintf("gw-%d", number)
	grant := auth.Grant{Name: name}
	for _, text := range []string{"readings:rw:" + name + "/", "setpoints:r:" + name + "/"} {
		rule, err := auth.ParseRule(text)
		if err != nil {
			return nil, err
		}
		grant.Rules = append(grant.Rules, rule)
	}
	secret, err := keyring.New(s).Create(context.Background(), grant)
	if err != nil {
		return nil, err
	}
	link, err := auth.Dial(url, secret.Reveal(), auth.DialOptions{})
	hello := wire.Hello{
		Identity: wire.Identity{Node: name},
		Terms:    wire.Terms(grant),
		Tag:      uint64(number + 1),
		Follow:   true,
	}
	return &simulatedEdge{link: link, prefix: name + "/", hello: hello}, err
}

func (e *simulatedEdge) push(ctx context.Context, measured time.Time) error {
	e.pushed++
	version := record.Version{
		Vector: record.Vector{
			{Writer: record.Writer(e.hello.Tag), Count: e.pushed},
		},
		UpdatedAt: measured,
		Tie:       record.DefaultTie,
		Data:      sim.Row{Device: e.hello.Node, Time: measured}.AppendJSON(nil),
	}
	batch := wire.Batch{
		Collection: "readings",
		Records:    []store.Incoming{{ID: fmt.Sprint(e.prefix, measured.UnixMilli()), Versions: record.Set{version}}},
	}
	hello := e.hello
	hello.Topics = []wire.Topic{{Collection: "readings", Seen: e.stored}}
	return e.exchange(ctx, hello, wire.AppendBatch(nil, batch), func(frame wire.Frame) error {
		var result wire.Result
		if frame.Kind != wire.KindResult {
			return nil
		} else if err := frame.Decode(&result); err != nil || result.Stored == nil {
			return errors.Join(err, errors.New("a push was not stored"))
		}
		e.stored = []store.Position{*result.Stored}
		return nil
	})
}

// follow reports when each setpoint that arrives was written, until ctx ends.
func (e *simulatedEdge) follow(ctx context.Context, received func(written time.Time)) (err error) {
	hello := e.hello
	hello.HeartbeatMillis = 55_000
	pulls := map[string]*wire.Pull{"readings": {}, "setpoints": {}}
	for name, pull := range pulls {
		hello.Topics = append(hello.Topics, wire.Topic{Collection: name, Pull: pull})
	}
	for err == nil {
		err = e.exchange(ctx, hello, nil, func(frame wire.Frame) error {
			if frame.Kind != wire.KindBatch {
				return nil
			}
			batch, err := frame.Batch()
			if err != nil {
				return err
			}
			pulls[batch.Collection].After = batch.Through
			for _, incoming := range batch.Records {
				if batch.Collection != "setpoints" {
					return fmt.Errorf("the hub echoed %s", incoming.ID)
				}
				received(incoming.Versions[0].UpdatedAt)
			}
			return nil
		})
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (e *simulatedEdge) exchange(
	ctx context.Context, hello wire.Hello, frames []byte, use func(wire.Frame) error,
) error {
	hello.Clock = time.Now().Unix()
	body := wire.AppendFrame(append(wire.AppendMessage([]byte(wire.Preamble), hello), frames...), wire.KindEnd, nil)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.link.URL+wire.Path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", wire.MediaType)
	response, err := e.link.Client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return rest.ProblemFrom(response)
	}
	in, err := wire.NewReader(response.Body)
	for err == nil {
		var frame wire.Frame
		if frame, err = in.Next(wire.MaxFrame); err != nil {
			break
		} else if frame.Kind == wire.KindEnd {
			_, err = io.Copy(io.Discard, response.Body)
			break
		}
		err = use(frame)
	}
	return err
}
