package sql

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/sink"
	"github.com/syncline/syncline/internal/store/inherit"
)

// Times have one width, so that they sort as text.
var sqliteDialect = dialect{
	quoteMark: "`", timeLayout: "2006-01-02T15:04:05.000000Z", orAbort: " OR ABORT", foldsNames: true, takesNUL: true,
	types: map[config.ColumnType]string{
		config.TextColumn:    "TEXT",
		config.IntegerColumn: "INTEGER",
		config.FloatColumn:   "REAL",
		config.DecimalColumn: "TEXT",
		config.BooleanColumn: "INTEGER",
		config.TimeColumn:    "TEXT",
		config.JSONColumn:    "TEXT",
	},
}

const (
	// sqliteMemory is address space; the driver's default on 32-bit systems is too small for a large row.
	sqliteMemory = 256 << 20
	sqliteBusy   = 10 * time.Second
)

type sqlite struct{ path string }

func newSQLite(path, dir string) database {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return sqlite{path}
}

func (s sqlite) String() string { return "sqlite:" + s.path }

func (s sqlite) connect(ctx context.Context, _ string) (conn, error) {
	path, err := filepath.Abs(s.path)
	if err != nil {
		return nil, err
	}
	db, err := sqlite3.OpenContext(sqlite3.WithMaxMemory(ctx, sqliteMemory), path)
	if err != nil {
		return nil, err
	}
	c := &sqliteConn{db: db, path: path}
	c.file, err = os.Stat(path)
	if err == nil {
		err = errors.Join(db.BusyTimeout(sqliteBusy), c.exec(ctx, "PRAGMA synchronous = FULL"))
	}
	// A new file lets programs read while the sink writes. Another's keeps its mode.
	if err == nil && c.file.Size() == 0 {
		inherit.Share(path)
		err = c.exec(ctx, "PRAGMA journal_mode = WAL; PRAGMA user_version")
	}
	inherit.MatchCompanions(path)
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

type sqliteConn struct {
	db   *sqlite3.Conn
	path string
	file os.FileInfo
}

func (c *sqliteConn) begin(ctx context.Context) error {
	// Writes to a file that has been unlinked would succeed, and be lost.
	if now, err := os.Stat(c.path); err != nil || !os.SameFile(now, c.file) {
		return fmt.Errorf("%s was removed or replaced", c.path)
	}
	return c.exec(ctx, "BEGIN IMMEDIATE")
}

func (c *sqliteConn) exec(ctx context.Context, statement string) error {
	c.db.SetInterrupt(ctx)
	return c.db.Exec(statement)
}

func (c *sqliteConn) with(ctx context.Context, statement string, use func(*sqlite3.Stmt) error) error {
	c.db.SetInterrupt(ctx)
	prepared, _, err := c.db.Prepare(statement)
	if err != nil {
		return err
	}
	defer prepared.Close()
	return use(prepared)
}

// collect runs a query, and appends its rows.
func collect(prepared *sqlite3.Stmt, rows *[][]string, args ...string) error {
	for i, arg := range args {
		if err := prepared.BindText(i+1, arg); err != nil {
			return err
		}
	}
	for prepared.Step() {
		row := make([]string, prepared.ColumnCount())
		for i := range row {
			row[i] = prepared.ColumnText(i)
		}
		*rows = append(*rows, row)
	}
	return errors.Join(prepared.Err(), prepared.Reset())
}

func (c *sqliteConn) query(ctx context.Context, statement string, args ...string) (rows [][]string, err error) {
	err = c.with(ctx, statement, func(prepared *sqlite3.Stmt) error { return collect(prepared, &rows, args...) })
	return rows, err
}

func (c *sqliteConn) queryIn(ctx context.Context, statement string, ids []string) (rows [][]string, err error) {
	err = c.with(ctx, statement+" = ?", func(prepared *sqlite3.Stmt) error {
		for _, id := range ids {
			if err := collect(prepared, &rows, id); err != nil {
				return err
			}
		}
		return nil
	})
	return rows, err
}

func (c *sqliteConn) each(ctx context.Context, statement string, parameters []column, rows []sink.Row) error {
	return c.with(ctx, statement, func(prepared *sqlite3.Stmt) error {
		for _, row := range rows {
			for i, parameter := range parameters {
				if err := bind(prepared, i+1, parameter.kind, row[i]); err != nil {
					return err
				}
			}
			if err := prepared.Exec(); err != nil {
				return err
			}
		}
		return nil
	})
}

// bind gives a value its type, since a column of SQLite need not have one.
func bind(prepared *sqlite3.Stmt, index int, kind config.ColumnType, field []byte) error {
	switch {
	case field == nil:
		return prepared.BindNull(index)
	case kind == config.IntegerColumn, kind == config.BooleanColumn:
		number, err := strconv.ParseInt(string(field), 10, 64)
		return errors.Join(err, prepared.BindInt64(index, number))
	case kind == config.FloatColumn:
		number, err := strconv.ParseFloat(string(field), 64)
		return errors.Join(err, prepared.BindFloat(index, number))
	}
	return prepared.BindRawText(index, field)
}

func (c *sqliteConn) insert(ctx context.Context, table tableName, columns []column, rows []sink.Row) error {
	d := &sqliteDialect
	return c.each(
		ctx, "INSERT"+d.orAbort+" INTO "+d.into(table, columns)+" VALUES "+placeholders(len(columns)), columns, rows,
	)
}

func (c *sqliteConn) columnsOf(ctx context.Context, table tableName) ([]string, error) {
	return firstOfEach(c.query(ctx, "SELECT name FROM pragma_table_info(?)", table.name))
}

func (c *sqliteConn) create(ctx context.Context, table definition) error {
	d := &sqliteDialect
	statements := "BEGIN IMMEDIATE; " + d.createTable(table, "TEXT") + "); "
	if len(table.index) > 0 {
		// An index keeps its name when its table is renamed.
		name := fmt.Sprintf("%s_%s_%d", table.name.name, strings.Join(table.index, "_"), time.Now().UnixMilli())
		statements += "CREATE INDEX " + d.quote(name) + " ON " + d.table(table.name) + " (" + d.list(table.index) +
			"); "
	}
	err := c.exec(ctx, statements+"COMMIT")
	if !c.db.GetAutocommit() {
		return errors.Join(err, c.exec(ctx, "ROLLBACK"))
	}
	return err
}

func (c *sqliteConn) blamesRows(err error, mapped func(string) bool) bool {
	if errors.Is(err, sqlite3.CONSTRAINT_NOTNULL) {
		// The message ends in TABLE.COLUMN.
		message := err.Error()
		return mapped(message[strings.LastIndexByte(message, '.')+1:])
	}
	return errors.Is(err, sqlite3.CONSTRAINT) || errors.Is(err, sqlite3.MISMATCH) || errors.Is(err, sqlite3.TOOBIG)
}

func (c *sqliteConn) close() {
	c.db.SetInterrupt(context.Background())
	_ = c.db.Close() // rolls back what is open; nothing more could be done
}
