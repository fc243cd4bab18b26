package sql

import (
	"context"
	"strconv"
	"strings"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/sink"
)

// A database can be connected to. Its String holds no secret.
type database interface {
	String() string
	// connect also ends any transaction that an earlier holder of the stream
	// has left open, as a paused process or a broken network does.
	connect(ctx context.Context, stream string) (conn, error)
}

// conn is what differs between the drivers. Values travel apart from the
// statements, or are escaped by the driver.
type conn interface {
	begin(ctx context.Context) error
	exec(ctx context.Context, statement string) error
	// query returns rows of text.
	query(ctx context.Context, statement string, args ...string) ([][]string, error)
	// queryIn is query for a statement that ends in a column to match with ids.
	queryIn(ctx context.Context, statement string, ids []string) ([][]string, error)
	// each runs a statement once for each row, whose first fields are its parameters.
	each(ctx context.Context, statement string, parameters []column, rows []sink.Row) error
	insert(ctx context.Context, table tableName, columns []column, rows []sink.Row) error
	// columnsOf returns nil if there is no such table.
	columnsOf(ctx context.Context, table tableName) ([]string, error)
	// create makes a table, with its index if it has one, or neither.
	create(ctx context.Context, table definition) error
	// blamesRows reports whether an error is due to the values written.
	// mapped tells whether the sink fills a column.
	blamesRows(err error, mapped func(column string) bool) bool
	close()
}

// definition is a table to create. Its key is one or both of its first columns.
type definition struct {
	name       tableName
	columns    []column
	key, index []string
}

// dialect is how one database spells things.
type dialect struct {
	quoteMark string
	// numbered parameters are $1, $2; the others are ?.
	numbered   bool
	types      map[config.ColumnType]string
	timeLayout string
	lockRow    string
	// orAbort overrides a table's own ON CONFLICT, which could drop a row in silence.
	orAbort    string
	foldsNames bool
	takesNUL   bool
}

func (d *dialect) quote(name string) string {
	return d.quoteMark + strings.ReplaceAll(name, d.quoteMark, d.quoteMark+d.quoteMark) + d.quoteMark
}

func (d *dialect) table(n tableName) string {
	if n.schema == "" {
		return d.quote(n.name)
	}
	return d.quote(n.schema) + "." + d.quote(n.name)
}

func (d *dialect) list(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = d.quote(name)
	}
	return strings.Join(quoted, ", ")
}

// into returns "TABLE (A, B)".
func (d *dialect) into(table tableName, columns []column) string {
	return d.table(table) + " (" + d.list(namesOf(columns)) + ")"
}

// equate returns "A = ?" for each column, after the given number of earlier parameters.
func (d *dialect) equate(columns []column, earlier int, separator string) string {
	terms := make([]string, len(columns))
	for i, c := range columns {
		terms[i] = d.quote(c.name) + " = ?"
		if d.numbered {
			terms[i] = d.quote(c.name) + " = $" + strconv.Itoa(earlier+i+1)
		}
	}
	return strings.Join(terms, separator)
}

// createTable returns a CREATE TABLE that lacks its closing bracket. The first
// column gets idType, which must compare bytes.
func (d *dialect) createTable(table definition, idType string) string {
	parts := []string{d.quote(table.columns[0].name) + " " + idType + " NOT NULL"}
	for _, c := range table.columns[1:] {
		parts = append(parts, d.quote(c.name)+" "+d.types[c.kind])
	}
	return "CREATE TABLE " + d.table(table.name) + " (" + strings.Join(parts, ", ") + ", PRIMARY KEY (" +
		d.list(table.key) + ")"
}

func namesOf(columns []column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name
	}
	return names
}

// placeholders returns "(?,?)".
func placeholders(count int) string { return "(" + strings.Repeat("?,", count-1) + "?)" }

// firstOfEach returns the first field of each row, or nil if there are none.
func firstOfEach(rows [][]string, err error) ([]string, error) {
	var fields []string
	for _, row := range rows {
		fields = append(fields, row[0])
	}
	return fields, err
}
