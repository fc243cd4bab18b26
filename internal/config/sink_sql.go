package config

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
)

// RowNumberColumn numbers the rows of one record, from 1.
const RowNumberColumn = "row_no"

// maxIdentifier is PostgreSQL's limit, past which it cuts a name short.
const maxIdentifier = 63

// SQLSink is a table to keep equal to a collection.
type SQLSink struct {
	// The database: postgres://USER@HOST/DATABASE, mysql://USER@HOST/DATABASE or sqlite:FILE.
	URL Secret `yaml:"url"`
	// The password, if it is not in the URL.
	Password Secret `yaml:"password"`
	// TABLE or SCHEMA.TABLE, created if missing. Default: the sink's name.
	Table string `yaml:"table"`
	// The column that holds the record's id. Default id.
	IDColumn string `yaml:"id_column"`
	// The other columns. Default: updated_at, and the whole row as JSON in data.
	Columns Named[Column] `yaml:"columns"`
	// The columns of an index to create with the table.
	Index []string `yaml:"index"`
	// For MySQL: a private CA, a pin, or a client certificate. PostgreSQL takes sslmode and the like in its URL.
	TLS *TLS `yaml:"tls"`
	// The time allowed for connecting, and for one batch. Default 1m.
	Timeout Duration `yaml:"timeout"`
}

// Column says how to fill one column.
type Column struct {
	// jq, on a row. Default: the row's field with the column's name.
	Value string `yaml:"value,shorthand"`
	// text (the default), integer, float, decimal, boolean, time or json.
	Type ColumnType `yaml:"type"`
}

// ColumnType is the kind of value that a column holds.
type ColumnType string

// The types of column.
const (
	TextColumn    ColumnType = "text"
	IntegerColumn ColumnType = "integer"
	FloatColumn   ColumnType = "float"
	DecimalColumn ColumnType = "decimal"
	BooleanColumn ColumnType = "boolean"
	TimeColumn    ColumnType = "time"
	JSONColumn    ColumnType = "json"
)

// Validate implements the loader's hook, and accepts the names that databases give the types.
func (c *Column) Validate() error {
	c.Type = ColumnType(strings.ToLower(string(c.Type)))
	switch c.Type {
	case "", "string", "varchar":
		c.Type = TextColumn
	case "int", "bigint":
		c.Type = IntegerColumn
	case "number", "real", "double", "double precision":
		c.Type = FloatColumn
	case "numeric":
		c.Type = DecimalColumn
	case "bool":
		c.Type = BooleanColumn
	case "timestamp", "timestamptz", "datetime":
		c.Type = TimeColumn
	case "jsonb":
		c.Type = JSONColumn
	}
	_, err := SinkJQ(c.Value)
	return errors.Join(
		At(err, "value"),
		At(
			OneOf(c.Type, TextColumn, IntegerColumn, FloatColumn, DecimalColumn, BooleanColumn, TimeColumn, JSONColumn),
			"type",
		),
	)
}

// SetDefaults implements the loader's hook.
func (s *SQLSink) SetDefaults() { s.IDColumn, s.Timeout = "id", Duration(time.Minute) }

// Validate implements the loader's hook.
func (s *SQLSink) Validate() error {
	if len(s.Columns) == 0 {
		s.Columns = Named[Column]{{"updated_at", Column{"$updatedAt", TimeColumn}}, {"data", Column{".", JSONColumn}}}
	}
	s.Columns = slices.DeleteFunc(
		s.Columns, func(c Item[Column]) bool { return c.Name == s.IDColumn && c.Value.Value == "$id" },
	)
	address, err := s.Address()
	errs := []error{At(err, "url"), At(checkIdentifier(s.IDColumn), "id_column"), s.checkColumns()}
	if err == nil && s.TLS != nil && address.Scheme != "mysql" {
		errs = append(
			errs,
			At(errors.New("is for MySQL; PostgreSQL takes sslmode, sslrootcert, sslcert and sslkey in its URL"), "tls"),
		)
	}
	if s.Table != "" {
		for _, part := range strings.SplitN(s.Table, ".", 2) {
			errs = append(errs, At(checkIdentifier(part), "table"))
		}
	}
	return errors.Join(append(errs, refuse(s.Timeout == 0, aboveZero, "timeout"))...)
}

func (s *SQLSink) checkColumns() error {
	var errs []error
	taken := map[string]string{
		strings.ToLower(s.IDColumn): "holds the record's id; rename this column, or set id_column",
		RowNumberColumn:             "numbers a record's rows; rename this column",
	}
	for name := range s.Columns.All() {
		if reason, clash := taken[strings.ToLower(name)]; clash {
			errs = append(errs, At(errors.New(reason), "columns", name))
		}
		taken[strings.ToLower(name)] = "differs from another column in letter case alone"
		errs = append(errs, At(checkIdentifier(name), "columns", name))
	}
	for _, name := range s.Index {
		if column, ok := s.Columns.Get(name); !ok || column.Type == JSONColumn {
			errs = append(errs, At(fmt.Errorf("%q must be one of the columns, and not json", name), "index"))
		}
	}
	return errors.Join(errs...)
}

// Address returns the URL with its password. The scheme is postgres, mysql or
// sqlite; for sqlite, Path is the file as it was written.
func (s *SQLSink) Address() (*url.URL, error) {
	if file, isFile := strings.CutPrefix(strings.TrimSpace(s.URL.Reveal()), "sqlite:"); isFile {
		file = strings.TrimPrefix(file, "//")
		if file == "" {
			return nil, errors.New("needs a file, as in sqlite:readings.db")
		}
		return &url.URL{Scheme: "sqlite", Path: file}, nil
	}
	address, err := parseServerURL(s.URL, "postgres", "postgresql", "mysql", "mariadb", "sqlite")
	if err != nil {
		return nil, err
	}
	address.Scheme = strings.NewReplacer("postgresql", "postgres", "mariadb", "mysql").Replace(address.Scheme)
	return withPassword(address, s.Password), nil
}

func checkIdentifier(name string) error {
	if name == "" || len(name) > maxIdentifier || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("a name must have 1 to %d bytes, and no control character", maxIdentifier)
	}
	return nil
}
