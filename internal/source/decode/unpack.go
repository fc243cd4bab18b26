package decode

import (
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/syncline/syncline/internal/outbound"
)

// WithLimit returns a decoder that unpacks a gzip or zip file to at most limit
// bytes, and bounds jq by it. Zero is the default of max_response.
func (d *Decoder) WithLimit(limit int64) *Decoder {
	with := *d
	with.limit = limit
	return &with
}

// SeveralFilesError reports a zip file of which unzip does not pick one file.
type SeveralFilesError struct {
	// Names are those of its files, the largest first.
	Names []string
}

func (e *SeveralFilesError) Error() string {
	return fmt.Sprintf("the response is a zip file of %.300s: set unzip to a name or a pattern that matches just one",
		fmt.Sprintf("%q", e.Names))
}

// unpack returns the content of a gzip or zip file, and any other body as it is.
func (d *Decoder) unpack(body []byte) ([]byte, error) {
	switch {
	case bytes.HasPrefix(body, []byte("\x1f\x8b")):
		content, err := gzip.NewReader(bytes.NewReader(body))
		if err != nil {
			return nil, damaged(err)
		}
		return d.readPacked(content, uint64(binary.LittleEndian.Uint32(body[len(body)-4:])))
	case bytes.HasPrefix(body, []byte("PK\x03\x04")), bytes.HasPrefix(body, []byte("PK\x05\x06")):
		file, err := d.pickFile(body)
		if err != nil {
			return nil, err
		}
		content, err := file.Open()
		if err != nil {
			return nil, damaged(err)
		}
		defer content.Close()
		return d.readPacked(content, file.UncompressedSize64)
	default:
		return body, nil
	}
}

func damaged(err error) error { return fmt.Errorf("the response cannot be unpacked: %w", err) }

// readPacked uses the size that the file states only as a hint.
func (d *Decoder) readPacked(content io.Reader, stated uint64) ([]byte, error) {
	limit := cmp.Or(d.limit, outbound.DefaultMaxResponse)
	var text bytes.Buffer
	text.Grow(int(min(stated, uint64(limit))) + bytes.MinRead)
	size, err := text.ReadFrom(io.LimitReader(content, limit+1))
	switch {
	case err != nil:
		return nil, damaged(err)
	case size > limit:
		return nil, fmt.Errorf("once unpacked, %w of %s", outbound.ErrTooLarge, humanize.IBytes(uint64(limit)))
	default:
		return text.Bytes(), nil
	}
}

func (d *Decoder) pickFile(body []byte) (*zip.File, error) {
	archive, err := zip.NewReader(bytes.NewReader(body), int64(len(body)))
	if err != nil {
		return nil, damaged(err)
	}
	files := slices.DeleteFunc(archive.File, func(file *zip.File) bool {
		return file.FileInfo().IsDir() || strings.HasPrefix(file.Name, "__MACOSX/")
	})
	slices.SortStableFunc(files, func(a, b *zip.File) int {
		return cmp.Compare(b.UncompressedSize64, a.UncompressedSize64)
	})
	var names []string
	var picked []*zip.File
	for _, file := range files {
		names = append(names, file.Name)
		if d.unzip == "" || matches(d.unzip, file.Name) || matches(d.unzip, path.Base(file.Name)) {
			picked = append(picked, file)
		}
	}
	switch {
	case len(files) == 0:
		return nil, errors.New("the response is a zip file with nothing in it")
	case slices.Contains(names, "xl/workbook.xml"), slices.Contains(names, "META-INF/manifest.xml"):
		return nil, errors.New("the response is a workbook: ask the platform for CSV, JSON or XML")
	case len(picked) != 1:
		return nil, &SeveralFilesError{names}
	default:
		return picked[0], nil
	}
}

func matches(pattern, name string) bool {
	matched, _ := path.Match(pattern, name) // the configuration has checked the pattern
	return matched || pattern == name
}
