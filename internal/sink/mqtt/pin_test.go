package mqtt_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"testing"

	"github.com/syncline/syncline/internal/sink/sinktest"
	"github.com/syncline/syncline/internal/testkit/proc"
	"github.com/syncline/syncline/internal/testkit/servers"
)

// startMosquitto returns the address of a broker that shows the given certificate.
func startMosquitto(t *testing.T, c servers.Certificate) string {
	program := servers.Program(t, "mosquitto") //nolint:misspell // That is its name.
	me, err := user.Current()
	sinktest.Must(t, err)
	free, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	sinktest.Must(t, err)
	_, port, _ := net.SplitHostPort(free.Addr().String())
	sinktest.Must(t, free.Close())
	file := filepath.Join(t.TempDir(), "mosquitto.conf")
	settings := fmt.Sprintf("user %s\nallow_anonymous true\nlistener %s 127.0.0.1\ncertfile %s\nkeyfile %s\n",
		me.Username, port, c.CertFile, c.KeyFile)
	sinktest.Must(t, os.WriteFile(file, []byte(settings), 0o600))
	broker, err := proc.Start(exec.Command(program, "-c", file))
	sinktest.Must(t, err)
	t.Cleanup(func() { sinktest.Must(t, broker.Stop()) })
	_, err = broker.Await(`running`)
	sinktest.Must(t, err)
	return free.Addr().String()
}

func TestABrokerWhoseCertificateHasOnlyACommonName(t *testing.T) {
	own, other := servers.CommonNameCertificate(t), servers.CommonNameCertificate(t)
	broker := startMosquitto(t, own)
	rig := func(key, value string) *sinktest.Rig {
		r := sinktest.New(t, fmt.Sprintf("mqtt: {url: 'mqtts://%s', tls: {%s: %q}}", broker, key, value))
		r.Put("a", `{}`)
		return r
	}
	_ = rig("ca", own.CertFile).Fail("Common Name, set tls.pin")
	_ = rig("pin", other.Fingerprint).Fail("not the one in tls.pin")
	rig("pin", own.Fingerprint).Deliver()
}
