package config

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// FormatInflux is InfluxDB's line protocol.
const FormatInflux = "influx"

// HTTPSink is a server that takes batches of rows.
type HTTPSink struct {
	// The address.
	URL Secret `yaml:"url"`
	// POST (the default), PUT or PATCH.
	Method string `yaml:"method"`
	// The body: json (an array; the default), ndjson, or influx for InfluxDB's line protocol.
	Format string `yaml:"format"`
	// Send each row alone, without its id and time around it. Deletes are then not sent.
	Bare bool `yaml:"bare"`

	Point `yaml:",inline"`
	HTTP  `yaml:",inline"`
}

// Point says how a row becomes a line of InfluxDB's line protocol.
type Point struct {
	// The measurement. Default: the collection's name.
	Measurement string `yaml:"measurement"`
	// The tags, each as jq on a row. Default: a reading's device, prefix and key, or another record's id.
	Tags Named[string] `yaml:"tags"`
	// jq, on a row: an object of fields. Default: a reading's values, or the whole row.
	Fields string `yaml:"fields"`
	// The fields to write as integers. Other numbers are floats.
	Integers []string `yaml:"integers"`
	// jq, on a row: the point's time. Default: the row's time, a reading's time, or when the record was written.
	Time string `yaml:"time"`
}

// Validate implements the loader's hook.
func (h *HTTPSink) Validate() error {
	if h.URL == "" {
		return At(ErrRequired, "url")
	}
	address, err := ParseURL(h.URL.Reveal())
	if err != nil {
		return At(err, "url")
	}
	h.Method, h.Format = cmp.Or(
		strings.ToUpper(h.Method), http.MethodPost,
	), cmp.Or(
		strings.ToLower(h.Format), FormatJSON,
	)
	influx := h.Format == FormatInflux
	hasPoint := h.Measurement+h.Fields+h.Time != "" || len(h.Tags)+len(h.Integers) > 0
	inNanoseconds := OneOf(address.Query().Get("precision"), "", "n", "ns", "nanosecond", "auto") == nil
	return errors.Join(
		At(OneOf(h.Method, http.MethodPost, http.MethodPut, http.MethodPatch), "method"),
		At(OneOf(h.Format, FormatJSON, FormatNDJSON, FormatInflux), "format"),
		refuse(
			!influx && hasPoint, "must be influx, since measurement, tags, fields, integers or time is given", "format",
		),
		refuse(influx && !inNanoseconds, "times are sent in nanoseconds: remove precision", "url"),
	)
}

// MQTTSink is a broker that gets a message for each row, at QoS 1.
type MQTTSink struct {
	// The broker: mqtt://USER@HOST:1883, or mqtts:// for TLS.
	URL Secret `yaml:"url"`
	// The password, if it is not in the URL.
	Password Secret `yaml:"password"`
	// The topic, with {id}, {device}, {collection}, {node}, or jq on the row such as {.values.kind}. Default syncline/{collection}/{id}.
	Topic string `yaml:"topic"`
	// Have the broker keep each topic's last message for new subscribers.
	Retain bool `yaml:"retain"`
	// Send each row alone, without its id and time around it.
	Bare bool `yaml:"bare"`
	// The client's name at the broker. Default: one of its own for each sink and store.
	ClientID string `yaml:"client_id"`
	// A private CA, a pinned certificate, or a client certificate.
	TLS *TLS `yaml:"tls"`
	// The time allowed for connecting, and for each acknowledgement. Default 1m.
	Timeout Duration `yaml:"timeout"`
}

// SetDefaults implements the loader's hook.
func (m *MQTTSink) SetDefaults() {
	m.Topic, m.Timeout = "syncline/{collection}/{id}", Duration(time.Minute)
}

// Validate implements the loader's hook.
func (m *MQTTSink) Validate() error {
	switch address, err := m.Address(); {
	case err != nil:
		return At(err, "url")
	case address.Hostname() == "":
		return At(errors.New("needs a host"), "url")
	case m.TLS != nil && address.Scheme != "mqtts":
		return At(errors.New("needs a URL that starts with mqtts://"), "tls")
	}
	return refuse(m.Timeout == 0, aboveZero, "timeout")
}

// Address returns the URL with its password. The scheme is mqtt or mqtts.
func (m *MQTTSink) Address() (*url.URL, error) {
	address, err := parseServerURL(m.URL, "mqtt", "mqtts", "tcp", "ssl")
	if err != nil {
		return nil, err
	}
	address.Scheme = strings.NewReplacer("tcp", "mqtt", "ssl", "mqtts").Replace(address.Scheme)
	return withPassword(address, m.Password), nil
}
