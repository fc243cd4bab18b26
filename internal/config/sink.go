package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/format/timetext"
)

const maxSinkBatch = 50_000

// Sink is a system to deliver to. It has one of sql, http and mqtt. Its
// expressions can read $id, $updatedAt and $node.
type Sink struct {
	// The collection to deliver. Default: the sink's name.
	Collection string `yaml:"collection"`
	// Deliver only the ids that start with this text; {node} stands for the node's name.
	Prefix string `yaml:"prefix"`
	// jq, on a record's data: yields none, one or many rows. Default: the data itself.
	Rows string `yaml:"rows"`
	// The zone of times that name none, such as Asia/Shanghai or +08:00.
	Timezone string `yaml:"timezone"`
	// The most records sent at once. Default 5000 for sql, otherwise 500.
	Batch int `yaml:"batch"`
	// A table of PostgreSQL, MySQL, MariaDB or SQLite.
	SQL *SQLSink `yaml:"sql"`
	// A webhook, or InfluxDB.
	HTTP *HTTPSink `yaml:"http"`
	// An MQTT 5 broker.
	MQTT *MQTTSink `yaml:"mqtt"`
}

// Validate implements the loader's hook.
func (s *Sink) Validate() error {
	if !exactlyOne(s.SQL != nil, s.HTTP != nil, s.MQTT != nil) {
		return errors.New("needs exactly one of sql, http and mqtt")
	}
	if s.SQL != nil {
		s.Batch = cmp.Or(s.Batch, 5000)
	}
	s.Batch = cmp.Or(s.Batch, 500)
	_, rowsErr := SinkJQ(s.Rows)
	_, zoneErr := timetext.LoadZone(s.Timezone)
	return errors.Join(
		At(rowsErr, "rows"),
		At(zoneErr, "timezone"),
		At(between(s.Batch, 1, maxSinkBatch), "batch"),
		checkOptionalCollection(s.Collection, "collection"),
	)
}

// SinkJQ compiles one of a sink's expressions. For no text it returns nil.
func SinkJQ(source string) (*jq.Expr, error) {
	if source == "" {
		return nil, nil
	}
	return jq.Compile(source, "id", "updatedAt", "node")
}

// parseServerURL reads the address of a database or broker. Its error never
// quotes the text, which may hold a password.
func parseServerURL(text Secret, schemes ...string) (*url.URL, error) {
	trimmed := strings.TrimSpace(text.Reveal())
	if trimmed == "" {
		return nil, ErrRequired
	}
	scheme, _, _ := strings.Cut(trimmed, "://")
	if OneOf(strings.ToLower(scheme), schemes...) != nil {
		return nil, fmt.Errorf("must start with one of %s://", strings.Join(schemes, "://, "))
	}
	address, err := url.Parse(trimmed)
	// A password with / ? or # in it would be taken for what errors do show.
	if err != nil || strings.Contains(address.EscapedPath()+address.RawQuery+address.EscapedFragment(), "@") {
		return nil, errors.New(
			"is not a URL: give a password with special characters under the key password, or percent-encode them",
		)
	}
	return address, nil
}

func withPassword(address *url.URL, password Secret) *url.URL {
	if password != "" {
		address.User = url.UserPassword(address.User.Username(), password.Reveal())
	}
	return address
}
