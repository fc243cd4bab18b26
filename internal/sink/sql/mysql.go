package sql

import (
	"cmp"
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/outbound"
	"github.com/syncline/syncline/internal/sink"
)

var mysqlDialect = dialect{
	quoteMark: "`", timeLayout: "2006-01-02 15:04:05.000000", lockRow: " FOR UPDATE", foldsNames: true, takesNUL: true,
	types: map[config.ColumnType]string{
		config.TextColumn:    "LONGTEXT",
		config.IntegerColumn: "BIGINT",
		config.FloatColumn:   "DOUBLE",
		config.DecimalColumn: "DECIMAL(65,30)",
		config.BooleanColumn: "BOOLEAN",
		config.TimeColumn:    "DATETIME(6)",
		config.JSONColumn:    "JSON",
	},
}

// mysqlSettings make the server refuse a value that it would otherwise cut to fit.
const mysqlSettings = `SET NAMES utf8mb4;
SET time_zone = '+00:00', autocommit = 1, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION';
SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED`

const (
	// maxStatement keeps a statement of many rows small, whatever the server allows.
	maxStatement = 1 << 20
	// maxParameters is the protocol's limit, should the driver prepare a statement.
	maxParameters = 65535
	// indexedPrefix is how many characters of a text go into an index.
	indexedPrefix = 191
)

type mysql struct {
	name string
	cfg  *driver.Config
}

// newMySQL leaves TLS to the URL if secure is nil.
func newMySQL(address *url.URL, secure *tls.Config) (database, error) {
	query, network, host := address.Query(), "tcp", address.Host
	if socket := query.Get("socket"); socket != "" {
		network, host = "unix", socket
	}
	query.Del("socket")
	cfg, err := driver.ParseDSN(network + "(" + host + ")/?" + query.Encode())
	if err != nil {
		return nil, err
	}
	cfg.DBName = strings.TrimPrefix(address.Path, "/")
	if cfg.DBName == "" {
		return nil, errors.New("needs a database, as in mysql://USER@HOST/DATABASE")
	}
	for name := range cfg.Params {
		return nil, fmt.Errorf("has the unknown parameter %.40q; for TLS, write tls=true", name)
	}
	cfg.User = address.User.Username()
	cfg.Passwd, _ = address.User.Password()
	cfg.InterpolateParams, cfg.MultiStatements, cfg.MaxAllowedPacket = true, true, 0
	cfg.Logger = &driver.NopLogger{}
	cfg.TLS = cmp.Or(secure, cfg.TLS)
	if secure != nil && secure.VerifyConnection != nil {
		cfg.AllowFallbackToPlaintext = false // The URL's tls=preferred would let an impostor get around the pin.
	}
	return mysql{name: "mysql://" + address.Host + address.Path, cfg: cfg}, nil
}

func (m mysql) String() string { return m.name }

func (m mysql) connect(ctx context.Context, stream string) (conn, error) {
	connector, err := driver.NewConnector(m.cfg)
	if err != nil {
		return nil, err
	}
	c := &mysqlConn{pool: sql.OpenDB(connector)}
	c.conn, err = c.pool.Conn(ctx)
	if err == nil {
		err = c.setUp(ctx, "syncline/"+stream)
	}
	if err != nil {
		c.close()
		return nil, outbound.ExplainTLS(err)
	}
	return c, nil
}

type mysqlConn struct {
	pool      *sql.DB
	conn      *sql.Conn
	maxPacket int
}

// setUp takes a lock that names the stream, by which the stream's next session finds and ends this one.
func (c *mysqlConn) setUp(ctx context.Context, lock string) error {
	if err := c.exec(ctx, mysqlSettings); err != nil {
		return err
	}
	var holder sql.NullInt64
	err := c.conn.QueryRowContext(ctx, "SELECT @@max_allowed_packet, IS_USED_LOCK(?)", lock).Scan(&c.maxPacket, &holder)
	if err != nil {
		return err
	}
	wait := 0
	// Without the right to KILL, the session waits for the other's rows instead.
	if holder.Valid && c.exec(ctx, "KILL "+strconv.FormatInt(holder.Int64, 10)) == nil {
		wait = 5
	}
	_, err = c.conn.ExecContext(ctx, "DO GET_LOCK(?, ?)", lock, wait)
	return err
}

func (c *mysqlConn) begin(ctx context.Context) error { return c.exec(ctx, "BEGIN") }

func (c *mysqlConn) exec(ctx context.Context, statement string) error {
	_, err := c.conn.ExecContext(ctx, statement)
	return err
}

func (c *mysqlConn) query(ctx context.Context, statement string, args ...string) ([][]string, error) {
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg
	}
	result, err := c.conn.QueryContext(ctx, statement, values...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	names, err := result.Columns()
	fields, into := make([]sql.RawBytes, len(names)), make([]any, len(names))
	for i := range fields {
		into[i] = &fields[i]
	}
	var rows [][]string
	for err == nil && result.Next() {
		err = result.Scan(into...)
		row := make([]string, len(fields))
		for i, field := range fields {
			row[i] = string(field)
		}
		rows = append(rows, row)
	}
	return rows, errors.Join(err, result.Err())
}

func (c *mysqlConn) queryIn(ctx context.Context, statement string, ids []string) (rows [][]string, err error) {
	// MariaDB plans a list of 1,000 or more as a join.
	for chunk := range slices.Chunk(ids, 900) {
		found, err := c.query(ctx, statement+" IN "+placeholders(len(chunk)), chunk...)
		if err != nil {
			return nil, err
		}
		rows = append(rows, found...)
	}
	return rows, nil
}

func (c *mysqlConn) each(ctx context.Context, statement string, parameters []column, rows []sink.Row) error {
	return c.repeat(ctx, "", statement, ";", len(parameters), rows)
}

func (c *mysqlConn) insert(ctx context.Context, table tableName, columns []column, rows []sink.Row) error {
	return c.repeat(
		ctx, "INSERT INTO "+mysqlDialect.into(table, columns)+" VALUES ", placeholders(len(columns)), ",", len(columns),
		rows,
	)
}

// repeat sends head followed by part for each row, in as few packets as fit.
func (c *mysqlConn) repeat(ctx context.Context, head, part, separator string, width int, rows []sink.Row) error {
	var args []any
	for len(rows) > 0 {
		count, worst := 0, len(head)
		for args = args[:0]; count < len(rows); count++ {
			size := len(part) + 4*width
			for _, field := range rows[count][:width] {
				size += len(field)
			}
			if len(head)+size > c.maxPacket {
				return &sink.Refusal{
					Reason: fmt.Errorf(
						"a row of %d bytes is more than the server's max_allowed_packet, %d", size, c.maxPacket,
					),
				}
			}
			// Escaping can double a value.
			worst += 2 * size
			if count > 0 && (worst > min(c.maxPacket, maxStatement) || len(args)+width > maxParameters) {
				break
			}
			for _, field := range rows[count][:width] {
				args = append(args, sql.NullString{String: string(field), Valid: field != nil})
			}
		}
		if _, err := c.conn.ExecContext(ctx, head+strings.Repeat(part+separator, count-1)+part, args...); err != nil {
			return err
		}
		rows = rows[count:]
	}
	return nil
}

func (c *mysqlConn) columnsOf(ctx context.Context, table tableName) ([]string, error) {
	const noSuchTable = 1146
	names, err := firstOfEach(c.query(ctx, "SHOW COLUMNS FROM "+mysqlDialect.table(table)))
	if errors.Is(err, &driver.MySQLError{Number: noSuchTable}) {
		return nil, nil
	}
	return names, err
}

func (c *mysqlConn) create(ctx context.Context, table definition) error {
	// Even utf8mb4_bin takes "a" and "a " for the same.
	exact, err := firstOfEach(
		c.query(ctx, "SHOW COLLATION WHERE Collation IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin')"),
	)
	if err != nil {
		return err
	}
	idType, collation := "VARBINARY(512)", "utf8mb4_bin"
	if exact != nil {
		idType, collation = "VARCHAR(512)", exact[0]
	}
	statement := mysqlDialect.createTable(table, idType)
	var parts []string
	for _, name := range table.index {
		part := mysqlDialect.quote(name)
		if slices.Contains(table.columns, column{name, config.TextColumn}) {
			part += fmt.Sprintf("(%d)", indexedPrefix)
		}
		parts = append(parts, part)
	}
	if parts != nil {
		statement += ", INDEX (" + strings.Join(parts, ", ") + ")"
	}
	return c.exec(ctx, statement+") ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE "+collation)
}

func (c *mysqlConn) blamesRows(err error, _ func(string) bool) bool {
	// These are the classes of data exceptions, broken constraints and SIGNAL in a trigger.
	classes := []string{"22", "23", "45"}
	// These mean a value cut short, a row too large, a character that the column's set lacks
	// (three of them), no partition, and a broken CHECK. 1364, an unmapped column, is no row's fault.
	numbers := []uint16{1265, 1118, 1366, 1267, 1271, 1526, 3819}
	failure, ok := errors.AsType[*driver.MySQLError](err)
	return ok && (slices.Contains(classes, string(failure.SQLState[:2])) || slices.Contains(numbers, failure.Number))
}

func (c *mysqlConn) close() {
	if c.conn != nil {
		_ = c.conn.Close() // returns it to the pool
	}
	_ = c.pool.Close() // the socket is closed whatever it reports
}
