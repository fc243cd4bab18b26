package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/syncline/syncline/internal/testkit/faultproxy"
	"github.com/syncline/syncline/internal/testkit/proc"
)

// couch is a running CouchDB, which commits durably by default.
type couch struct {
	*proc.Process
	// address is HOST:PORT.
	address string
}

const couchLogin = "admin:bench"

// The schedulers do not spin, so that an idle server leaves the cores to others.
const couchArguments = `-name %s@127.0.0.1
-setcookie bench
-start_epmd false
-dist_listen false
+Bd -noinput
+sbwt none +sbwtdcpu none +sbwtdio none
`

const couchSettings = `[couchdb]
single_node = true
database_dir = %[1]s/data
view_index_dir = %[1]s/data
[cluster]
n = 1
[smoosh]
state_dir = %[1]s/data
[chttpd]
bind_address = 127.0.0.1
port = %[2]d
[admins]
admin = bench
[replicator]
startup_jitter = 1
[log]
level = error
`

// startCouch starts an empty server. It returns nil, and says so, if CouchDB is absent.
func (t *trial) startCouch() (*couch, error) {
	program, found := findPeer("couchdb")
	if !found {
		return nil, nil
	}
	program, err := filepath.EvalSymlinks(program)
	if err != nil {
		return nil, err
	}
	dir, err := t.newDir("")
	if err != nil {
		return nil, err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	arguments, settings := filepath.Join(dir, "vm.args"), filepath.Join(dir, "local.ini")
	err = errors.Join(free.Close(),
		os.WriteFile(arguments, fmt.Appendf(nil, couchArguments, "n"+filepath.Base(dir)), 0o600),
		os.WriteFile(settings, fmt.Appendf(nil, couchSettings, dir, free.Addr().(*net.TCPAddr).Port), 0o600))
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program)
	cmd.Env = append(cmd.Environ(), "COUCHDB_ARGS_FILE="+arguments,
		"COUCHDB_INI_FILES="+filepath.Join(filepath.Dir(program), "..", "etc", "default.ini")+" "+settings)
	c := &couch{address: free.Addr().String()}
	if c.Process, err = t.start(cmd); err != nil {
		return nil, err
	}
	if !proc.Until(func() bool { return c.Exited() || c.call(http.MethodGet, "_replicator", nil, nil) == nil }) ||
		c.Exited() {
		return nil, fmt.Errorf("CouchDB did not start:\n%s", c.Output())
	}
	return c, nil
}

func couchURL(address, path string) string {
	return "http://" + couchLogin + "@" + address + "/" + path
}

// call sends a JSON body, and decodes the answer into reply unless that is nil.
func (c *couch) call(method, path string, body []byte, reply any) error {
	request, err := http.NewRequest(method, couchURL(c.address, path), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("CouchDB: %s %s: %s: %.200s", method, path, response.Status, answer)
	}
	if err != nil || reply == nil {
		return err
	}
	return json.Unmarshal(answer, reply)
}

func (c *couch) create(database string) error { return c.call(http.MethodPut, database, nil, nil) }

// load stores readings in batches of 1,000.
func (c *couch) load(database string, readings []sampleReading) error {
	for batch := range slices.Chunk(readings, 1000) {
		if err := c.call(http.MethodPost, database+"/_bulk_docs", couchBatch(batch), nil); err != nil {
			return err
		}
	}
	return nil
}

// couchBatch returns the body of a _bulk_docs request.
func couchBatch(readings []sampleReading) []byte {
	body := []byte(`{"docs":[`)
	for _, r := range readings {
		body = fmt.Appendf(body, `{"_id":%q,%s,`, r.id, r.data[1:])
	}
	return append(body[:len(body)-1], "]}"...)
}

// holds fails unless a database has so many documents.
func (c *couch) holds(database string, want int) error {
	var info struct {
		Count int `json:"doc_count"`
	}
	if err := c.call(http.MethodGet, database, nil, &info); err != nil || info.Count == want {
		return err
	}
	return fmt.Errorf("CouchDB holds %d documents in %s, not %d", info.Count, database, want)
}

// A couchPair is two servers, of which the edge reaches the hub through a relay too.
type couchPair struct {
	edge, hub *couch
	relay     *faultproxy.Proxy
}

// startCouchPair returns nil if CouchDB is absent. The edge has the database "readings".
func (t *trial) startCouchPair() (p *couchPair, err error) {
	p = &couchPair{}
	if p.edge, err = t.startCouch(); p.edge == nil {
		return nil, err
	}
	if p.hub, err = t.startCouch(); err != nil {
		return nil, err
	}
	if p.relay, err = faultproxy.New(p.hub.address); err != nil {
		return nil, err
	}
	return p, p.edge.create("readings")
}

// replicate has the edge copy one database to another, which it creates.
func (p *couchPair) replicate(source, target string, continuous bool) error {
	body, err := json.Marshal(struct {
		Source     string `json:"source"`
		Target     string `json:"target"`
		Create     bool   `json:"create_target"`
		Continuous bool   `json:"continuous"`
	}{source, target, true, continuous})
	return errors.Join(err, p.edge.call(http.MethodPost, "_replicate", body, nil))
}

func (p *couchPair) local(database string) string   { return couchURL(p.edge.address, database) }
func (p *couchPair) relayed(database string) string { return couchURL(p.relay.Addr(), database) }

func replicateCouch(t *trial, readings []sampleReading) (r replication, err error) {
	pair, err := t.startCouchPair()
	if pair == nil {
		return r, err
	}
	defer pair.relay.Close()
	if err := errors.Join(err, pair.edge.load("readings", readings)); err != nil {
		return r, err
	}
	for _, leg := range []struct {
		name, source, target string
		rate                 *float64
	}{
		{"push", pair.local("readings"), pair.relayed("readings"), &r.push},
		{"pull", pair.relayed("readings"), pair.local("copy"), &r.pull},
	} {
		began, before := time.Now(), pair.relay.Bytes()
		if err := pair.replicate(leg.source, leg.target, false); err != nil {
			return r, err
		}
		*leg.rate = cost{wall: time.Since(began)}.rate(len(readings))
		note(
			"CouchDB, "+leg.name, "%.0f records/s, %.1f B each", *leg.rate,
			float64(pair.relay.Bytes()-before)/float64(len(readings)),
		)
	}
	return r, pair.edge.holds("copy", len(readings))
}
