package sql_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/syncline/syncline/internal/sink/sinktest"
	"github.com/syncline/syncline/internal/testkit/servers"
)

// mysqlDoor speaks MySQL as far as the login, which it turns down. It offers TLS if it has the settings.
func mysqlDoor(secure *tls.Config) func(net.Conn) {
	return func(conn net.Conn) {
		send := func(sequence byte, payload string) {
			_, _ = conn.Write(append([]byte{byte(len(payload)), 0, 0, sequence}, payload...))
		}
		receive := func() {
			var header [4]byte
			_, _ = io.ReadFull(conn, header[:])
			_, _ = io.CopyN(io.Discard, conn, int64(header[0])|int64(header[1])<<8)
		}
		capabilities := map[bool]string{false: "\x01\x82", true: "\x01\x8a"}[secure != nil]
		send(0, "\x0a8.0\x00"+strings.Repeat("x", 12)+"\x00"+capabilities)
		receive()
		if secure != nil {
			conn = tls.Server(conn, secure)
			receive()
			send(3, "\xff\x15\x04#28000the login came over TLS")
		}
	}
}

func TestMySQLOverTLS(t *testing.T) {
	server, file := sinktest.MutualTLS(t)
	secure, plain := sinktest.Serve(t, mysqlDoor(server)), sinktest.Serve(t, mysqlDoor(nil))
	for keys, want := range map[string]string{
		fmt.Sprintf("url: 'mysql://%s/db', tls: {ca: %q, cert: %[2]q, key: %[2]q}", secure, file): "the login came over TLS",
		fmt.Sprintf("url: 'mysql://%s/db', tls: {ca: %q, server_name: other.test}", secure, file): "other.test",
		fmt.Sprintf("url: 'mysql://%s/db?tls=true'", secure):                                      "unknown authority",
		fmt.Sprintf("url: 'mysql://%s/db', tls: {ca: %q}", plain, file):                           "does not support TLS",
	} {
		_ = sinktest.New(t, "sql: {"+keys+"}").Fail(want)
	}
}

func TestMySQLWithAPinnedCertificate(t *testing.T) {
	own, other := servers.CommonNameCertificate(t), servers.CommonNameCertificate(t)
	secure, plain := sinktest.Serve(t, mysqlDoor(own.Server)), sinktest.Serve(t, mysqlDoor(nil))
	fails := func(address, key, value, want string) {
		t.Helper()
		_ = sinktest.New(t, fmt.Sprintf("sql: {url: 'mysql://%s', tls: {%s: %q}}", address, key, value)).Fail(want)
	}
	fails(secure+"/db", "pin", own.Fingerprint, "the login came over TLS")
	fails(secure+"/db", "pin", other.Fingerprint, "not the one in tls.pin")
	fails(secure+"/db", "ca", own.CertFile, "Common Name, set tls.pin")
	fails(plain+"/db?tls=preferred", "pin", own.Fingerprint, "does not support TLS")
}
