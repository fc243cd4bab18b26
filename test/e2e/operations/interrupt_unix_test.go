//go:build unix

package operations

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/syncline/syncline/internal/testkit/proc"
	"github.com/syncline/syncline/test/e2e"
)

func TestOneSignalEndsAWaitForInput(t *testing.T) {
	t.Parallel()
	n := e2e.NewNode(t, "")
	for _, command := range []string{"put notes a -", "import notes -", "simulate --trace -"} {
		ctx, cancel := context.WithTimeout(t.Context(), proc.Patience)
		defer cancel()
		cmd := n.Command(ctx, strings.Fields(command)...)
		input, err := cmd.StdinPipe()
		must(t, err)
		must(t, cmd.Start())
		// More than a pipe holds, so the command is reading once this returns.
		_, err = input.Write(
			[]byte(
				"device,measured_at,available_at\n" + strings.Repeat(
					"a,2026-01-02T03:00:00Z,2026-01-02T03:00:00Z\n", 10_000,
				),
			),
		)
		must(t, err)
		must(t, cmd.Process.Signal(os.Interrupt))
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
			t.Errorf("%s: %v", command, err)
		}
	}
}
