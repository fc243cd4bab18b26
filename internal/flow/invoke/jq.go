package invoke

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"math"

	"github.com/syncline/syncline/internal/format/jq"
)

// maxSlurp bounds the input that is kept in memory whole, where jq's values
// take about ten times its size.
const maxSlurp = 32 << 20

// JQInput says what an expression is run on.
type JQInput int

// The inputs of an expression, as jq's default, -s and -n give them.
const (
	EachLine JQInput = iota
	AllLines
	Null
)

// JQ is an expression. Each of its results is a line of output.
type JQ struct {
	Expr  *jq.Expr
	Input JQInput
}

// Invoke implements Service.
func (j JQ) Invoke(ctx context.Context, call Call) error {
	var line []byte
	var refused error
	emit := func(result []byte) error {
		line = append(append(line[:0], result...), '\n')
		_, refused = call.Output.Write(line)
		return refused
	}
	switch j.Input {
	case Null:
		return j.Expr.Each(ctx, []byte("null"), emit)
	case AllLines:
		array, err := slurp(call.Input)
		if err != nil {
			return err
		}
		return j.Expr.Each(ctx, array, emit)
	}
	lines := bufio.NewScanner(call.Input)
	lines.Buffer(nil, math.MaxInt) // the store bounds a record
	for number := 1; lines.Scan(); number++ {
		if err := j.Expr.Each(ctx, lines.Bytes(), emit); refused != nil {
			return refused
		} else if err != nil {
			return fmt.Errorf("input line %d (id %s): %w", number, jq.Member(lines.Bytes(), "id"), err)
		}
	}
	return lines.Err()
}

func slurp(input *io.SectionReader) ([]byte, error) {
	if input.Size() > maxSlurp {
		return nil, fmt.Errorf(
			"the input has %d bytes, and slurp holds at most %d: read less, or use a program", input.Size(), maxSlurp,
		)
	}
	lines, err := io.ReadAll(input)
	return fmt.Appendf(nil, "[%s]", bytes.ReplaceAll(bytes.TrimSpace(lines), []byte("\n"), []byte(","))), err
}
