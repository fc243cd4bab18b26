package mqtt_test

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/syncline/syncline/internal/sink/sinktest"
	"github.com/syncline/syncline/internal/testkit/proc"
	"github.com/syncline/syncline/internal/testkit/servers"
)

// subscriber follows the topics under a root on the real broker.
type subscriber struct {
	host, root string
	received   chan *paho.Publish
	t          *testing.T
}

func newRoot() string { return "syncline-test/" + rand.Text() + "/" }

func subscribe(t *testing.T, root string) *subscriber {
	address, err := url.Parse(servers.URL(t, "SYNCLINE_TEST_MQTT"))
	sinktest.Must(t, err)
	s := &subscriber{host: address.Host, root: root, received: make(chan *paho.Publish, 1000), t: t}
	conn, err := net.Dial("tcp", s.host)
	sinktest.Must(t, err)
	client := paho.NewClient(paho.ClientConfig{Conn: conn, PacketTimeout: proc.Patience})
	client.AddOnPublishReceived(func(p paho.PublishReceived) (bool, error) {
		s.received <- p.Packet
		return true, nil
	})
	_, err = client.Connect(t.Context(), &paho.Connect{CleanStart: true})
	sinktest.Must(t, err)
	t.Cleanup(func() { _ = client.Disconnect(&paho.Disconnect{}) })
	_, err = client.Subscribe(
		t.Context(), &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: root + "#", QoS: 1}}},
	)
	sinktest.Must(t, err)
	return s
}

var updatedAt = regexp.MustCompile(`"updatedAt":"20[^"]+Z"`)

// want checks the next messages, each as "TOPIC PAYLOAD".
func (s *subscriber) want(messages ...string) {
	s.t.Helper()
	for _, want := range messages {
		select {
		case got := <-s.received:
			sinktest.Equal(s.t, got.QoS, 1)
			sinktest.Equal(
				s.t, strings.TrimPrefix(got.Topic, s.root)+" "+updatedAt.ReplaceAllString(string(got.Payload), "T"),
				want,
			)
		case <-time.After(proc.Patience):
			s.t.Fatalf("never received %s", want)
		}
	}
}

func TestTopicsKeepTheirShape(t *testing.T) {
	const id = "a%2Fb/2026-01-02T03:00:00.000Z"
	s := subscribe(t, newRoot())
	r := sinktest.New(
		t,
		fmt.Sprintf("mqtt: {url: 'mqtt://%s', topic: '%s{node}/{collection}/{device}/{.kind}/{id}'}", s.host, s.root),
	)
	r.Put(id, `{"kind":"x/+/#"}`, "#\x00\u0085\uffff水", `{"device":7}`, strings.Repeat("/", 300), `{}`)
	r.Deliver()
	r.Put(id, "")
	r.Deliver()
	s.want(`gw/readings/a%2Fb/x%2F%2B%2F%23/a%252Fb/2026-01-02T03:00:00.000Z {"id":"`+id+`",T,"data":{"kind":"x/+/#"}}`,
		"gw/readings/7/_/%23%00%C2%85%EF%BF%BF水 {\"id\":\"#\\u0000\u0085\uffff水\",T,\"data\":{\"device\":7}}",
		`gw/readings/a%2Fb/_/a%252Fb/2026-01-02T03:00:00.000Z {"id":"`+id+`",T,"deleted":true}`)
	r.WantAside(strings.Repeat("/", 300), "levels")
}

func TestBacklogArrivesInOrderAfterAnOutage(t *testing.T) {
	s := subscribe(t, newRoot())
	link := servers.NewProxy(t, s.host)
	r := sinktest.New(t, fmt.Sprintf("mqtt: {url: 'mqtt://%s', topic: '%s{id}', bare: true}", link.Addr(), s.root))
	r.Start()
	r.Put("first", `{}`)
	r.Await(sinktest.CaughtUp)
	link.Cut()
	r.Put(sinktest.Series("r", 600, `{}`)...)
	r.Await(sinktest.Failing)
	sinktest.Equal(t, r.Report().Backlog, 600)
	link.Mend()
	s.want("first {}")
	for i := range 600 {
		s.want(fmt.Sprintf("r%03d {}", i))
	}
}

func TestDeleteClearsARetainedRow(t *testing.T) {
	early := subscribe(t, newRoot())
	r := sinktest.New(
		t, fmt.Sprintf("mqtt: {url: 'mqtt://%s', topic: '%s{id}', bare: true, retain: true}", early.host, early.root),
	)
	r.Put("a", `{"v":1}`)
	r.Deliver()
	late := subscribe(t, early.root)
	r.Put("a", "")
	r.Deliver()
	late.want(`a {"v":1}`, "a ")
}

// strictBroker takes one password and small packets, and refuses some topics.
func strictBroker(conn net.Conn) {
	for {
		packet, err := packets.ReadPacket(conn)
		if err != nil {
			return
		}
		var answer packets.Packet
		switch p := packet.Content.(type) {
		case *packets.Connect:
			code := map[bool]byte{false: 0x86}[string(p.Password) == "p@ss/word"]
			answer = &packets.Connack{
				ReasonCode: code,
				Properties: &packets.Properties{MaximumPacketSize: new(uint32(200)), ReceiveMaximum: new(uint16(1))},
			}
		case *packets.Publish:
			code := map[string]byte{"denied": 0x87, "quota": 0x97}[p.Topic]
			answer = (&packets.Puback{PacketID: p.PacketID, ReasonCode: code, Properties: &packets.Properties{}})
			if p.Topic == "fatal" {
				answer = &packets.Disconnect{ReasonCode: 0x90, Properties: &packets.Properties{}}
			}
		default:
			return
		}
		if _, err := answer.WriteTo(conn); err != nil {
			return
		}
	}
}

func TestBrokersRefusals(t *testing.T) {
	keys := "mqtt: {url: 'mqtt://user@" + sinktest.Serve(t, strictBroker) + "', topic: '{id}', password: '%s'}"
	r := sinktest.New(t, fmt.Sprintf(keys, "wrong"))
	r.Put("a", `{}`, "denied", `{}`, "fatal", `{}`, "large", `{"s":"`+strings.Repeat("x", 200)+`"}`, "z", `{}`)
	_ = r.Fail("0x86")
	r.WantAside()

	r = sinktest.At(t, r.Dir, fmt.Sprintf(keys, "p@ss/word"))
	r.Deliver()
	sinktest.Equal(t, r.Report().Delivered, 2)
	r.Put("quota", `{}`)
	_ = r.Fail("0x97")
	r.WantAside("denied", "0x87", "fatal", "0x90", "large", "200 bytes")
}

func TestABrokerThatAnswersOnlyPingsTimesOut(t *testing.T) {
	var pings atomic.Int64
	address := sinktest.Serve(t, func(conn net.Conn) {
		for packet, err := packets.ReadPacket(conn); err == nil; packet, err = packets.ReadPacket(conn) {
			switch p := packet.Content.(type) {
			case *packets.Connect:
				_, _ = (&packets.Connack{Properties: &packets.Properties{}}).WriteTo(conn)
			case *packets.Pingreq:
				pings.Add(1)
				_, _ = (&packets.Pingresp{}).WriteTo(conn)
			case *packets.Publish:
				if p.Topic == "answered" {
					_, _ = (&packets.Puback{PacketID: p.PacketID, Properties: &packets.Properties{}}).WriteTo(conn)
				}
			}
		}
	})
	r := sinktest.New(t, "mqtt: {url: 'mqtt://"+address+"', topic: '{id}', timeout: 1s}")
	r.Put("answered", `{}`, "ignored", `{}`)
	_ = r.Fail("timeout")
	sinktest.Equal(t, pings.Load(), 1)
}

func TestBrokerOverTLS(t *testing.T) {
	server, file := sinktest.MutualTLS(t)
	address := sinktest.Serve(t, func(conn net.Conn) { strictBroker(tls.Server(conn, server)) })
	rig := func(keys string) *sinktest.Rig {
		r := sinktest.New(t, fmt.Sprintf("mqtt: {url: 'mqtts://%s', password: p@ss/word, %s}", address, keys))
		r.Put("a", `{}`)
		return r
	}
	_ = rig("").Fail("unknown authority")
	_ = rig(fmt.Sprintf("tls: {ca: %q, server_name: other.test}", file)).Fail("other.test")
	r := rig(fmt.Sprintf("tls: {ca: %q, cert: %[1]q, key: %[1]q}", file))
	r.Deliver()
	sinktest.Equal(t, r.Report().Delivered, 1)
}
