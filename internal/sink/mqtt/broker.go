// Package mqtt publishes rows to an MQTT 5 broker, at QoS 1 and in order.
package mqtt

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/url"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/outbound"
	"github.com/syncline/syncline/internal/sink"
)

// Broker is a sink.Destination. A row's fields are a topic and a payload.
type Broker struct {
	cfg     *config.MQTTSink
	address *url.URL
	// tls is nil for plain TCP.
	tls   *tls.Config
	topic topic
}

// New returns the broker that cfg describes.
func New(spec sink.Spec, cfg *config.MQTTSink) (b *Broker, err error) {
	b = &Broker{cfg: cfg}
	b.address, err = cfg.Address()
	if err != nil {
		return nil, config.At(err, "url")
	}
	if b.address.Scheme == "mqtts" {
		b.tls, err = outbound.TLSConfig(cfg.TLS)
		if err != nil {
			return nil, err
		}
	}
	b.topic, err = parseTopic(cfg.Topic, spec)
	return b, config.At(err, "topic")
}

func (b *Broker) String() string { return b.address.Scheme + "://" + b.address.Host }

// Encode implements sink.Destination.
func (b *Broker) Encode(ctx context.Context, in *sink.Input) (sink.Row, error) {
	var payload []byte
	switch {
	case !b.cfg.Bare:
		payload = in.Envelope()
	case !in.Deleted:
		payload = in.Value.JSON()
	case !b.cfg.Retain || !b.topic.namesOneRecord():
		return nil, nil
	}
	// An empty payload clears the topic's retained message.
	name, err := b.topic.render(ctx, in)
	return sink.Row{name, payload}, err
}

// Open implements sink.Destination. A broker closes a client's older
// connection, so a node that takes the sink over cuts off the one that had it.
func (b *Broker) Open(ctx context.Context, stream string) (sink.Session, error) {
	s := &session{Broker: b, clientID: cmp.Or(b.cfg.ClientID, "syncline"+stream)}
	return s, s.connect(ctx)
}

func (b *Broker) dial(ctx context.Context) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: b.cfg.Timeout.Std()}
	if b.tls == nil {
		return dialer.DialContext(ctx, "tcp", net.JoinHostPort(b.address.Hostname(), cmp.Or(b.address.Port(), "1883")))
	}
	secure := &tls.Dialer{NetDialer: dialer, Config: b.tls}
	conn, err := secure.DialContext(
		ctx, "tcp", net.JoinHostPort(b.address.Hostname(), cmp.Or(b.address.Port(), "8883")),
	)
	return conn, outbound.ExplainTLS(err)
}
