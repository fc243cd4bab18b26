package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/server/rest"
	"github.com/syncline/syncline/internal/testkit/proc"
)

// A sweptNode is a node's directory and, once it serves, its process.
type sweptNode struct {
	*sweep
	dir, url, token string
	server          *proc.Process
}

func (s *sweep) newNode(config string) *sweptNode {
	n := &sweptNode{sweep: s}
	s.step(func() error {
		store, err := s.store()
		if err == nil {
			n.dir, err = s.newDir(store + config)
		}
		return err
	})
	return n
}

// prepare runs a command that is not timed, and returns its output.
func (n *sweptNode) prepare(line string) (output string) {
	n.step(func() (err error) {
		output, err = n.output(n.dir, strings.Fields(line)...)
		return err
	})
	return output
}

// attempt is prepare for a command that may fail; the operations that follow show what it did.
func (n *sweptNode) attempt(line string) {
	if n.err == nil {
		_, _ = n.output(n.dir, strings.Fields(line)...)
	}
}

// serve starts the node, and times that until it has settled.
func (n *sweptNode) serve(work workload) {
	n.token = n.prepare("token create sweep --admin")
	n.step(func() (err error) {
		began := time.Now()
		if n.server, n.url, err = n.trial.serve(n.dir); err != nil {
			return err
		}
		settled := awaitIdle(n.server)
		peak, _ := n.server.PeakMemory() // known on Linux only
		n.costs.add(
			operation{workload: work, line: "serve # start-up"}, cost{settled.Sub(began), cpuSoFar(n.server), peak},
		)
		return nil
	})
}

func (n *sweptNode) time(operations []operation) {
	for _, op := range operations {
		n.record(op, func() (cost, error) {
			line, _, _ := strings.Cut(op.line, " # ")
			words, perform := strings.Fields(line), n.command
			if words[0] == strings.ToUpper(words[0]) {
				perform = n.request
			}
			output := &textCounter{text: []byte(op.text)}
			spent, err := perform(words, output)
			return spent, errors.Join(err, output.check(op.times))
		})
	}
}

// timeServer records what a piece of work costs the serving node.
func (n *sweptNode) timeServer(op operation, work func() error) {
	n.record(op, func() (cost, error) { return n.serverCost(work) })
}

// record lets the sweep go on past an operation that goes wrong.
func (n *sweptNode) record(op operation, perform func() (cost, error)) {
	if n.err != nil {
		return
	}
	if spent, err := perform(); err != nil {
		n.costs.wrong = append(n.costs.wrong, fmt.Errorf("%.80s, at size %d: %w", op.line, n.size, err))
	} else {
		n.costs.add(op, spent)
	}
}

func (n *sweptNode) command(args []string, output io.Writer) (cost, error) {
	cmd := n.syncline(n.dir, args...)
	cmd.Stdout = output
	return measure(cmd)
}

// serverCost counts the memory that work adds to what the server holds already. It needs Linux.
func (n *sweptNode) serverCost(work func() error) (cost, error) {
	awaitIdle(n.server)
	// This makes the kernel forget the server's peak so far.
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", n.server.Cmd.Process.Pid), []byte("5"), 0)
	held, _ := n.server.Memory()
	began, before := time.Now(), cpuSoFar(n.server)
	err := work()
	spent := cost{wall: time.Since(began), cpu: cpuSoFar(n.server) - before}
	peak, _ := n.server.PeakMemory()
	spent.peak = max(peak-held, 0)
	return spent, err
}

type request struct{ method, path, header, body string }

// request returns what a request costs the server; for a GET, the mean of several.
func (n *sweptNode) request(words []string, output io.Writer) (cost, error) {
	r, body := request{method: words[0], path: words[1]}, words[2:]
	if len(body) > 0 && body[0][0] == '+' {
		r.header, body = body[0][1:], body[1:]
	}
	r.body = strings.Join(body, " ")
	var sent time.Duration
	spent, err := n.serverCost(func() (err error) {
		began := time.Now()
		for sent, err = 1, n.send(r, output); err == nil && r.method == http.MethodGet && sent < 20 && time.Since(began) < 200*time.Millisecond; sent++ {
			err = n.send(r, io.Discard)
		}
		return err
	})
	return cost{spent.wall / sent, spent.cpu / sent, spent.peak}, err
}

// send writes the answer's status and body to output.
func (n *sweptNode) send(r request, output io.Writer) error {
	asked, err := http.NewRequest(r.method, n.url+r.path, strings.NewReader(r.body))
	if err != nil {
		return err
	}
	asked.Header.Set("Authorization", "Bearer "+n.token)
	if name, value, found := strings.Cut(r.header, ":"); found {
		asked.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(asked)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return rest.ProblemFrom(response)
	}
	_, err = io.Copy(output, io.MultiReader(strings.NewReader(response.Status+"\n"), response.Body))
	return err
}

// A textCounter counts a text in output of any length.
type textCounter struct {
	text, start, tail []byte
	count             int
}

func (t *textCounter) Write(output []byte) (int, error) {
	t.start = append(t.start, output[:min(len(output), 600-len(t.start))]...)
	t.tail = append(t.tail, output...)
	t.count += bytes.Count(t.tail, t.text)
	t.tail = append(t.tail[:0], t.tail[max(0, len(t.tail)-max(len(t.text)-1, 0)):]...)
	return len(output), nil
}

func (t *textCounter) check(times int) error {
	if t.count == times || times == some && t.count > 0 {
		return nil
	}
	return fmt.Errorf("%q is %d times in the output, not %d: %s", t.text, t.count, times, t.start)
}
