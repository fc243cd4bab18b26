package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
)

// interruptible lets a signal end a read from a terminal or a pipe.
func interruptible(ctx context.Context, input io.Reader) io.ReadCloser {
	pipe, filler := io.Pipe()
	stop := context.AfterFunc(ctx, func() { filler.CloseWithError(context.Cause(ctx)) })
	go func() {
		defer stop()
		_, err := io.Copy(filler, input)
		filler.CloseWithError(err)
	}()
	return pipe
}

// settle waits for the end of a pipe, so that a slow writer never blocks the
// collection. What does not fit in a megabyte goes to a temporary file.
func settle(
	ctx context.Context, input io.Reader, received *atomic.Int64,
) (whole io.ReaderAt, discard func(), err error) {
	if file, ok := input.(*os.File); ok {
		info, statErr := file.Stat()
		if start, err := file.Seek(0, io.SeekCurrent); err == nil && statErr == nil && info.Mode().IsRegular() {
			return io.NewSectionReader(file, start, info.Size()-start), func() {}, nil
		}
	}
	pipe := interruptible(ctx, input)
	defer pipe.Close()

	const step = 1 << 20
	var start bytes.Buffer
	if _, err := io.CopyN(&start, pipe, step); errors.Is(err, io.EOF) {
		return bytes.NewReader(start.Bytes()), func() {}, nil
	} else if err != nil {
		return nil, nil, err
	}
	spool, err := os.CreateTemp("", "syncline-import-")
	if err != nil {
		return nil, nil, err
	}
	_ = os.Remove(spool.Name()) // where the system allows it, not even a kill leaves the file behind
	discard = func() { _, _ = spool.Close(), os.Remove(spool.Name()) }
	for rest := io.MultiReader(&start, pipe); err == nil; received.Add(step) {
		_, err = io.CopyN(spool, rest, step)
	}
	if !errors.Is(err, io.EOF) {
		discard()
		return nil, nil, fmt.Errorf("keep the input in a temporary file (TMPDIR says where): %w", err)
	}
	return spool, discard, nil
}
