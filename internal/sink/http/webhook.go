// Package http posts batches of rows to a server, as JSON, NDJSON or
// InfluxDB's line protocol.
package http

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/outbound"
	"github.com/syncline/syncline/internal/sink"
)

// Webhook is a sink.Destination. A row has one field: its part of the body.
type Webhook struct {
	cfg     *config.HTTPSink
	address *url.URL
	client  *outbound.Client
	// lines is nil unless the format is influx.
	lines       *lineEncoder
	contentType string
}

// New returns the webhook that cfg describes.
func New(spec sink.Spec, cfg *config.HTTPSink, opts outbound.Options) (w *Webhook, err error) {
	w = &Webhook{cfg: cfg, contentType: config.JSONType}
	w.address, err = config.ParseURL(cfg.URL.Reveal())
	if err != nil {
		return nil, config.At(err, "url")
	}
	opts.URL = cfg.URL.Reveal()
	w.client, err = outbound.New(cfg.HTTP, opts)
	if err != nil {
		return nil, err
	}
	switch cfg.Format {
	case config.FormatNDJSON:
		w.contentType = "application/x-ndjson"
	case config.FormatInflux:
		w.contentType = "text/plain; charset=utf-8"
		w.lines, err = newLineEncoder(spec, &cfg.Point)
	}
	if own := cfg.Headers.Header().Get("Content-Type"); own != "" {
		w.contentType = own
	}
	return w, err
}

// String leaves out the path, which is the secret of many a webhook.
func (w *Webhook) String() string { return w.address.Scheme + "://" + w.address.Host }

// Encode implements sink.Destination.
func (w *Webhook) Encode(ctx context.Context, in *sink.Input) (sink.Row, error) {
	switch {
	case in.Deleted && (w.cfg.Bare || w.lines != nil):
		return nil, nil
	case w.lines != nil:
		line, err := w.lines.encode(ctx, in)
		if line == nil {
			return nil, err
		}
		return sink.Row{line}, nil
	case w.cfg.Bare:
		return sink.Row{in.Value.JSON()}, nil
	}
	return sink.Row{in.Envelope()}, nil
}

// Open implements sink.Destination. The client connects when it must.
func (w *Webhook) Open(context.Context, string) (sink.Session, error) { return w, nil }

// Close implements sink.Session.
func (w *Webhook) Close() { w.client.Close() }

// Send implements sink.Session.
func (w *Webhook) Send(ctx context.Context, batch sink.Batch) error {
	body := w.body(batch.Messages)
	if body == nil {
		return nil
	}
	_, err := w.client.Do(ctx, outbound.Request{
		Method: w.cfg.Method, URL: w.cfg.URL.Reveal(), Body: body, Delivers: true,
		Header: http.Header{"Content-Type": {w.contentType}, "Idempotency-Key": {idempotencyKey(batch, body)}},
	})
	if err != nil {
		return classify(err)
	}
	return nil
}

// body returns nil if the messages have no rows.
func (w *Webhook) body(messages []sink.Message) []byte {
	parts := make([][]byte, 0, len(messages)+1)
	for i := range messages {
		for _, row := range messages[i].Rows {
			parts = append(parts, row[0])
		}
	}
	switch {
	case len(parts) == 0:
		return nil
	case w.cfg.Format == config.FormatJSON:
		return fmt.Appendf(nil, "[%s]", bytes.Join(parts, []byte(",")))
	}
	return bytes.Join(append(parts, nil), []byte("\n"))
}

// idempotencyKey is the same whenever the same changes are sent again after a
// failure, by any process. It has the form of a UUID, which some servers demand.
func idempotencyKey(batch sink.Batch, body []byte) string {
	identity := []byte(batch.Pass)
	for i := range batch.Messages {
		identity = binary.AppendVarint(identity, batch.Messages[i].Seq)
	}
	content := sha256.Sum256(body)
	sum := sha256.Sum256(append(identity, content[:]...))
	sum[6], sum[8] = sum[6]&0x0f|0x40, sum[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

func classify(err error) error {
	answer, ok := errors.AsType[*outbound.StatusError](err)
	switch {
	case !ok || errors.Is(err, outbound.ErrLogin):
		return err
	case answer.Status == http.StatusBadRequest,
		answer.Status == http.StatusRequestEntityTooLarge,
		answer.Status == http.StatusUnprocessableEntity:
		return &sink.Refusal{Reason: err}
	case answer.RetryAfter > 0:
		return &sink.Busy{Reason: err, Wait: answer.RetryAfter}
	}
	return err
}
