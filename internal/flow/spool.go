package flow

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

// spoolMemory is how much a spool holds before it uses a file.
const spoolMemory = 256 << 10

// spool holds bytes of any size in flat memory, to be read back once they are all written.
type spool struct {
	dir  string
	tail []byte // not yet in the file
	file *os.File
	size int64
}

func (s *spool) write(p []byte) error {
	s.tail, s.size = append(s.tail, p...), s.size+int64(len(p))
	if len(s.tail) < spoolMemory {
		return nil
	}
	return s.flush()
}

func (s *spool) flush() (err error) {
	if s.file == nil {
		err = os.MkdirAll(s.dir, 0o770)
		if err == nil {
			s.file, err = os.CreateTemp(s.dir, ".spool-")
		}
		if err != nil {
			return fmt.Errorf("spool: %w", err)
		}
		_ = os.Remove(s.file.Name()) // so that a kill leaves nothing; Windows refuses until close
	}
	if _, err := s.file.Write(s.tail); err != nil {
		return fmt.Errorf("spool: %w", err)
	}
	s.tail = s.tail[:0]
	return nil
}

func (s *spool) reader() (*io.SectionReader, error) {
	if s.file == nil {
		return io.NewSectionReader(bytes.NewReader(s.tail), 0, s.size), nil
	}
	return io.NewSectionReader(s.file, 0, s.size), s.flush()
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is needed any more
		_ = os.Remove(s.file.Name())
	}
	*s = spool{}
}
