package mqtt

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/syncline/syncline/internal/sink"
)

const (
	// keepAlive outlasts the time for which a sink keeps an idle session, so
	// it needs no ping. If a broker hangs up sooner, the sink connects again.
	keepAlive = 600
	// maxWindow is the most messages awaiting their acknowledgement.
	maxWindow = 500
	// packetOverhead is the most that a PUBLISH adds to its topic and payload.
	packetOverhead = 10
	firstFailure   = 0x80
)

// blamesMessage lists the reason codes that concern one message: not
// authorized, topic invalid, packet too large, payload invalid.
var blamesMessage = []byte{0x87, 0x90, 0x95, 0x99}

// session speaks packets itself, because the library's client can keep
// messages in order only by waiting for each, or by ignoring the answers.
type session struct {
	*Broker
	clientID string

	conn      net.Conn
	stream    *bufio.ReadWriter
	window    int
	maxPacket int64
	// pinged is set if no message or acknowledgement has passed since the last ping.
	pinged bool
	lastID uint16
}

func (s *session) connect(ctx context.Context) (err error) {
	s.conn, err = s.dial(ctx)
	if err == nil {
		s.stream = bufio.NewReadWriter(bufio.NewReader(s.conn), bufio.NewWriterSize(s.conn, 32<<10))
		err = s.interruptible(ctx, s.greet)
	}
	if err != nil {
		s.hangUp()
		return fmt.Errorf("connect to %s: %w", s.Broker, err)
	}
	return nil
}

func (s *session) greet() error {
	user := s.address.User.Username()
	password, hasPassword := s.address.User.Password()
	err := s.write(&packets.Connect{
		ProtocolName: "MQTT", ProtocolVersion: 5, ClientID: s.clientID, CleanStart: true, KeepAlive: keepAlive,
		Username: user, UsernameFlag: user != "", Password: []byte(password), PasswordFlag: hasPassword,
		Properties: &packets.Properties{},
	})
	if err != nil {
		return err
	}
	packet, err := s.read()
	if err != nil && s.tls == nil {
		return fmt.Errorf("%w (does the broker speak MQTT 5 on this port, and without TLS?)", err)
	} else if err != nil {
		return fmt.Errorf("%w (does the broker speak MQTT 5, and does it want a certificate in tls?)", err)
	}
	answer, ok := packet.Content.(*packets.Connack)
	switch {
	case !ok:
		return errors.New("the answer is not MQTT")
	case answer.ReasonCode != 0:
		return refusal(answer.ReasonCode, answer.Reason(), answer.Properties)
	}
	s.window, s.maxPacket = maxWindow, 256<<20
	limits := answer.Properties
	if limits.ReceiveMaximum != nil {
		s.window = max(1, min(s.window, int(*limits.ReceiveMaximum)))
	}
	if limits.MaximumPacketSize != nil {
		s.maxPacket = int64(*limits.MaximumPacketSize)
	}
	return nil
}

// Send implements sink.Session.
func (s *session) Send(ctx context.Context, batch sink.Batch) error {
	if s.conn == nil {
		if err := s.connect(ctx); err != nil {
			return err
		}
	}
	refused := sink.Refusals{}
	if err := s.interruptible(ctx, func() error { return s.publish(batch.Messages, refused) }); err != nil {
		s.hangUp()
		return fmt.Errorf("publish to %s: %w", s.Broker, err)
	}
	if len(refused) > 0 {
		return refused
	}
	return nil
}

func (s *session) publish(messages []sink.Message, refused sink.Refusals) error {
	// unanswered gives the record's id for each packet in flight.
	unanswered := map[uint16]string{}
	drainTo := func(most int) (err error) {
		for err == nil && len(unanswered) > most {
			err = s.receive(unanswered, refused)
		}
		return err
	}
	tooLarge := func(row sink.Row) bool { return int64(len(row[0])+len(row[1])+packetOverhead) > s.maxPacket }
	for _, m := range messages {
		if slices.ContainsFunc(m.Rows, tooLarge) {
			refused[m.ID] = fmt.Errorf("the message is larger than the %d bytes that the broker takes", s.maxPacket)
			continue
		}
		for _, row := range m.Rows {
			if err := drainTo(s.window - 1); err != nil {
				return err
			}
			s.lastID = s.lastID%math.MaxUint16 + 1
			unanswered[s.lastID], s.pinged = m.ID, false
			err := s.write(
				&packets.Publish{
					Topic:    string(row[0]),
					Payload:  row[1],
					QoS:      1,
					Retain:   s.cfg.Retain,
					PacketID: s.lastID,
				},
			)
			if err != nil {
				return err
			}
		}
	}
	return drainTo(0)
}

// receive handles one packet from the broker.
func (s *session) receive(unanswered map[uint16]string, refused sink.Refusals) error {
	// A broker may delay its other answers until TCP acknowledges the first,
	// which takes 40 ms unless something goes out: the next message, or else a ping.
	if !s.pinged && s.stream.Reader.Buffered()+s.stream.Writer.Buffered() == 0 {
		s.pinged = true
		if err := s.write(&packets.Pingreq{}); err != nil {
			return err
		}
	}
	packet, err := s.read()
	if err != nil {
		return err
	}
	switch answer := packet.Content.(type) {
	case *packets.Disconnect:
		err := refusal(answer.ReasonCode, answer.Reason(), answer.Properties)
		if slices.Contains(blamesMessage, answer.ReasonCode) {
			return &sink.Refusal{Reason: err}
		}
		return err
	case *packets.Puback:
		id, awaited := unanswered[answer.PacketID]
		delete(unanswered, answer.PacketID)
		s.pinged = s.pinged && !awaited
		if !awaited || answer.ReasonCode < firstFailure {
			return nil
		}
		err := refusal(answer.ReasonCode, answer.Reason(), answer.Properties)
		if !slices.Contains(blamesMessage, answer.ReasonCode) {
			return err
		}
		refused[id] = err
	}
	return nil
}

func refusal(code byte, meaning string, properties *packets.Properties) error {
	meaning, _, _ = strings.Cut(meaning, " - ")
	if properties != nil && properties.ReasonString != "" {
		meaning += " (" + properties.ReasonString + ")"
	}
	return errors.New(strings.TrimSpace(fmt.Sprintf("the broker answered 0x%02X %s", code, meaning)))
}

func (s *session) write(packet packets.Packet) error {
	if err := s.conn.SetDeadline(time.Now().Add(s.cfg.Timeout.Std())); err != nil {
		return err
	}
	_, err := packet.WriteTo(s.stream)
	return err
}

func (s *session) read() (*packets.ControlPacket, error) {
	if err := s.conn.SetDeadline(time.Now().Add(s.cfg.Timeout.Std())); err != nil {
		return nil, err
	}
	if s.stream.Reader.Buffered() == 0 {
		if err := s.stream.Flush(); err != nil {
			return nil, err
		}
	}
	return packets.ReadPacket(s.stream)
}

// interruptible closes the connection if ctx ends during work.
func (s *session) interruptible(ctx context.Context, work func() error) error {
	conn := s.conn
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	return work()
}

func (s *session) hangUp() {
	if s.conn != nil {
		_ = s.conn.Close() // nothing is waiting to be sent
		s.conn = nil
	}
}

// Close implements sink.Session.
func (s *session) Close() {
	// Saying goodbye only spares the broker's log a complaint.
	if s.conn != nil && s.conn.SetDeadline(time.Now().Add(time.Second)) == nil {
		_, _ = (&packets.Disconnect{Properties: &packets.Properties{}}).WriteTo(s.conn)
	}
	s.hangUp()
}
