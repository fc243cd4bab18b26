package flow

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/syncline/syncline/internal/flow/invoke"
	"github.com/syncline/syncline/internal/flow/plan"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/store"
)

const (
	// maxStale bounds the attempts that lose a race for a record. They are not
	// failures, so they use up no retries.
	maxStale = 100
	// maxLogBytes is how much of the end of a service's stderr is kept.
	maxLogBytes = 8 << 10
)

// runService makes attempts until one succeeds or no more are allowed. It
// returns an error only if the run is interrupted, not if the service fails.
func (e *execution) runService(ctx context.Context, i int, ready plan.Seconds) (ServiceRun, error) {
	s := &e.flow.services[i]
	for failures, stale := 0, 0; ; ready = e.clock.now() {
		a := &attempt{execution: e, service: s, last: &e.progress[i]}
		err := a.run(ctx, failures+stale+1, ready)
		if err == nil {
			e.progress[i] = a.next
			return a.result, nil
		}
		if ctx.Err() != nil || errors.Is(err, store.ErrUnavailable) || errors.Is(err, store.ErrLeaseLost) {
			a.result.Status = Interrupted
			return a.result, firstCause(ctx, err)
		}
		a.result.Status, a.result.Error = Failed, e.secrets.Replace(err.Error())

		var pause time.Duration
		switch {
		case errors.Is(err, errStale) && stale < maxStale:
			stale++
			pause = rand.N(time.Duration(stale) * 5 * time.Millisecond)
		case failures < s.config.Retries:
			failures++
			delay := s.config.RetryDelay.Std()
			pause = job.Backoff{First: delay, Last: 16 * delay}.After(failures)
			e.log.Warn(
				"a service failed, and will be tried again", "flow", e.flow.Name, "service", s.node.Name, "error",
				a.result.Error, "after", pause,
			)
		default:
			return a.result, nil
		}
		if err := job.Sleep(ctx, pause); err != nil {
			return a.result, err
		}
	}
}

// attempt is one pass of a service through its five timestamps.
type attempt struct {
	*execution
	*service
	last *progress
	next progress

	result ServiceRun
	input  input
	output output
	// readHead is where the table that it writes ended when it read.
	readHead store.Position
}

func (a *attempt) run(ctx context.Context, number int, ready plan.Seconds) error {
	a.result = ServiceRun{Step: a.node.Step(), Attempts: number}
	a.next = progress{Reads: map[string]readState{}, Consumed: map[string]int64{}}
	a.input = input{spool: spool{dir: a.spoolDir}, digest: sha256.New()}
	a.output = output{
		spool:  spool{dir: a.spoolDir},
		prefix: a.prefix,
		rules:  a.store.Rules(a.node.Writes),
		limit:  a.config.MaxOutput,
	}
	defer a.input.close()
	defer a.output.close()

	// The key is the same for as long as the service has not succeeded since, and
	// is given the same input. With other input it must differ, or a receiver
	// that drops repeats would drop what is new.
	fmt.Fprintln(a.input.digest, a.identity, a.node.Name, a.last.Run)
	if err := a.read(ctx); err != nil {
		return err
	}
	a.result.ReadWait = a.result.ReadLock - ready
	a.result.Key = hex.EncodeToString(a.input.digest.Sum(nil)[:16])
	if err := a.execute(ctx); err != nil {
		return err
	}
	a.input.close()
	return a.commit(ctx)
}

func (a *attempt) execute(ctx context.Context) error {
	input, err := a.input.reader()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(
		ctx, a.config.Timeout.Std(), fmt.Errorf("timed out after %s", a.config.Timeout),
	)
	defer cancel()
	var log logTail
	err = a.invoker.Invoke(ctx, invoke.Call{
		Flow: a.flow.Name, Service: a.node.Name, Run: a.number, Attempt: int64(a.result.Attempts), Key: a.result.Key,
		Input: input, Output: &a.output, Log: &log,
	})
	if err != nil {
		err = cmp.Or(a.output.refusal, firstCause(ctx, err))
	} else {
		err = a.output.finish()
	}
	a.result.ExecDone, a.result.Log = a.clock.now(), lastBytes(a.secrets.Replace(string(log)), maxLogBytes)
	return err
}

// limitLockWait cancels a wait for a lock when its time is up, unless stopped first.
func (a *attempt) limitLockWait(cancel context.CancelCauseFunc) (stop func() bool) {
	limit := a.flow.Config.LockTimeout
	return time.AfterFunc(limit.Std(), func() { cancel(fmt.Errorf("gave up after lock_timeout, %s", limit)) }).Stop
}

// logTail keeps the end of what is written to it. It keeps more than is shown, so
// that a secret is masked before it can be cut in two.
type logTail []byte

func (t *logTail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	if len(*t) > 4*maxLogBytes {
		*t = append((*t)[:0], (*t)[len(*t)-2*maxLogBytes:]...)
	}
	return len(p), nil
}

func lastBytes(text string, most int) string {
	if len(text) > most {
		text = "..." + text[len(text)-most:]
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// firstCause prefers the reason why ctx ended to the error that followed from it.
func firstCause(ctx context.Context, err error) error { return cmp.Or(context.Cause(ctx), err) }
