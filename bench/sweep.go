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

	"github.com/syncline/syncline/internal/proc"
	"github.com/syncline/syncline/internal/rest"
)

// The usual sizes of a sweep. Each also runs with one item, and with ten times as many.
const (
	usualRecords = 20_000
	usualDevices = 1000
)

// job is how an operation's work grows when the size does tenfold.
type job float64

const (
	flat   job = 1
	linear job = 10
)

// An operation is a command line or a request ("GET /PATH BODY"), whose output
// must hold a text so many times. What follows " # " in the line is a remark.
type operation struct {
	job   job
	line  string
	text  string
	times int
}

// some stands for any number of times but none.
const some = -1

// A sweep takes operations through one size. Once a step of preparation fails, it does nothing more.
type sweep struct {
	*trial
	size  int
	costs *growth
	// store is the line of configuration that puts a node on the store under test.
	store func() (string, error)
	err   error
}

func registerSweep(name string, usual int, run func(*sweep)) {
	register("sweep-"+name, func(t *trial) error { return t.sweep(usual, func() (string, error) { return "", nil }, run) })
}

func registerSweepOnBothStores(name string, usual int, run func(*sweep)) {
	registerSweep(name, usual, run)
	register("sweep-"+name+"-postgres", func(t *trial) error {
		if database, err := t.newSchema(); database == "" {
			return err
		}
		return t.sweep(usual, func() (string, error) {
			database, err := t.newSchema()
			return fmt.Sprintf("store: %q\n", database), err
		}, run)
	})
}

func (t *trial) sweep(usual int, store func() (string, error), run func(*sweep)) error {
	costs := &growth{sizes: []int{1, t.scaled(usual), 10 * t.scaled(usual)}}
	defer costs.print()
	for i, size := range costs.sizes {
		s := &sweep{trial: &trial{binary: t.binary, dir: fmt.Sprint(t.dir, "-", i)}, size: size, costs: costs, store: store}
		if err := s.run(func(*trial) error { run(s); return s.err }); err != nil {
			costs.wrong = append(costs.wrong, fmt.Errorf("at size %d: %w", size, err))
		}
		if costs.wrong != nil {
			break
		}
	}
	return errors.Join(costs.wrong...)
}

func (s *sweep) step(do func() error) {
	if s.err == nil {
		s.err = do()
	}
}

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

// serve starts the node, and times that until it has settled.
func (n *sweptNode) serve(work job) {
	n.token = n.prepare("token create sweep --admin")
	n.step(func() (err error) {
		began := time.Now()
		if n.server, n.url, err = n.trial.serve(n.dir); err != nil {
			return err
		}
		settled := awaitIdle(n.server)
		peak, _ := n.server.PeakMemory() // known on Linux only
		n.costs.add(operation{job: work, line: "serve # start-up"}, cost{settled.Sub(began), cpuSoFar(n.server), peak})
		return nil
	})
}

func (n *sweptNode) time(operations []operation) {
	for _, op := range operations {
		n.step(func() error {
			line, _, _ := strings.Cut(op.line, " # ")
			words, perform := strings.Fields(line), n.command
			if words[0] == strings.ToUpper(words[0]) {
				perform = n.request
			}
			output := &tally{text: []byte(op.text)}
			spent, err := perform(words, output)
			if err = errors.Join(err, output.check(op.times)); err != nil {
				n.costs.wrong = append(n.costs.wrong, fmt.Errorf("%.80s, at size %d: %w", op.line, n.size, err))
			} else {
				n.costs.add(op, spent)
			}
			return nil
		})
	}
}

func (n *sweptNode) command(args []string, output io.Writer) (cost, error) {
	cmd := n.syncline(n.dir, args...)
	cmd.Stdout = output
	return measure(cmd)
}

// request returns what a request costs the server; for a GET, the mean of several.
func (n *sweptNode) request(words []string, output io.Writer) (cost, error) {
	// This makes Linux forget the server's peak so far.
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", n.server.Cmd.Process.Pid), []byte("5"), 0)
	began, before, sent := time.Now(), cpuSoFar(n.server), time.Duration(0)
	for ; sent == 0 || words[0] == http.MethodGet && sent < 20 && time.Since(began) < 200*time.Millisecond; sent++ {
		if err := n.send(words[0], words[1], strings.Join(words[2:], " "), output); err != nil {
			return cost{}, err
		}
		output = io.Discard
	}
	peak, _ := n.server.PeakMemory() // known on Linux only
	return cost{time.Since(began) / sent, (cpuSoFar(n.server) - before) / sent, peak}, nil
}

// send writes the answer's status and body to output.
func (n *sweptNode) send(method, path, body string, output io.Writer) error {
	request, err := http.NewRequest(method, n.url+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+n.token)
	response, err := http.DefaultClient.Do(request)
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

// A tally counts a text in output of any length.
type tally struct {
	text, start, tail []byte
	count             int
}

func (t *tally) Write(output []byte) (int, error) {
	t.start = append(t.start, output[:min(len(output), 600-len(t.start))]...)
	t.tail = append(t.tail, output...)
	t.count += bytes.Count(t.tail, t.text)
	t.tail = append(t.tail[:0], t.tail[max(0, len(t.tail)-max(len(t.text)-1, 0)):]...)
	return len(output), nil
}

func (t *tally) check(times int) error {
	if t.count == times || times == some && t.count > 0 {
		return nil
	}
	return fmt.Errorf("%q is %d times in the output, not %d: %s", t.text, t.count, times, t.start)
}
