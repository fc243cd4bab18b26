package device

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/syncline/syncline/internal/format/csv"
)

// idColumns are the headings that the column of ids is recognised by.
var idColumns = []string{"id", "device", "device_id", "station", "station_id", "serial", "name"}

// AddFile adds the devices of a CSV file, whose ids are in idColumn if that is given.
func (l *List) AddFile(path, idColumn string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) && filepath.Ext(path) == "" {
		return fmt.Errorf("%w; text here names a CSV file, and devices go in brackets, as in [dam-1, dam-2]", err)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if err := l.addCSV(file, idColumn); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (l *List) addCSV(file io.Reader, idColumn string) error {
	names := idColumns
	if idColumn != "" {
		names = []string{idColumn}
	}
	rows, err := csv.NewReader(file, csv.Options{Expect: names})
	if err != nil {
		return err
	}
	id, err := rows.Require(names...)
	if err != nil {
		return fmt.Errorf("%w; the file needs a header, and devices.id can name its column of ids", err)
	}
	// Columns that are asked for by name take that spelling.
	header := append([]string(nil), rows.Header()...)
	for _, name := range append([]string{"period"}, l.needed...) {
		if at := rows.Column(name); at >= 0 {
			header[at] = name
		}
	}
	for {
		cells, err := rows.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		var columns map[string]string
		if len(header) > 1 || len(l.needed) > 0 {
			columns = make(map[string]string, len(header))
			for i, name := range header {
				columns[name] = cells[i]
			}
		}
		if err := l.add(strings.Clone(cells[id]), columns); err != nil {
			return fmt.Errorf("line %d: %w", rows.Line(), err)
		}
	}
	if len(l.Devices) == 0 {
		return errors.New("lists no device")
	}
	return nil
}
