package sql

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/sink"
)

// checkpointTable stands beside the tables that sinks fill, with a row for
// each stream and table. Its holder is the session that opened last.
const checkpointTable = "syncline_sinks"

var (
	keyColumn        = column{"id", config.TextColumn}
	targetColumn     = column{"table_name", config.TextColumn}
	holderColumn     = column{"holder", config.TextColumn}
	checkpointColumn = column{"progress", config.TextColumn}
	rowNumberColumn  = column{config.RowNumberColumn, config.IntegerColumn}

	checkpointColumns = []column{keyColumn, targetColumn, holderColumn, checkpointColumn}
)

var errOvertaken = errors.New(
	"the sink's position in the database has changed: another node has taken over, or the database was restored",
)

// session implements sink.Transactional.
type session struct {
	*Table
	conn conn

	checkpoints tableName
	key, holder string
	checkpoint  string
	// numbered is set if the table has a column of row numbers.
	numbered      bool
	inTransaction bool
}

// Open implements sink.Destination.
func (t *Table) Open(ctx context.Context, stream string) (sink.Session, error) {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	c, err := t.database.connect(ctx, stream)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", t.database, err)
	}
	s := &session{
		Table: t, conn: c, checkpoints: tableName{t.name.schema, checkpointTable},
		key: stream + "/" + t.name.name, holder: rand.Text(),
	}
	err = s.prepareTables(ctx)
	if err == nil {
		err = s.takeOver(ctx)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return s, nil
}

func (s *session) prepareTables(ctx context.Context) error {
	_, err := s.ensure(
		ctx, definition{name: s.checkpoints, columns: checkpointColumns, key: []string{keyColumn.name}}, nil,
	)
	if err != nil {
		return err
	}
	wanted := definition{name: s.name, columns: []column{s.id}, index: s.index}
	if s.manyRows {
		wanted.columns = append(wanted.columns, rowNumberColumn)
	}
	wanted.key, wanted.columns = namesOf(wanted.columns), append(wanted.columns, s.columns...)
	present, err := s.ensure(ctx, wanted, func() error {
		// Whatever any node delivered is gone with the table.
		forget := "DELETE FROM " + s.dialect.table(s.checkpoints) + " WHERE " +
			s.dialect.equate([]column{targetColumn}, 0, "")
		return s.conn.each(ctx, forget, []column{targetColumn}, []sink.Row{{[]byte(s.name.name)}})
	})
	if err != nil {
		return err
	}
	s.numbered = s.among(present, rowNumberColumn.name)
	for _, c := range append([]column{s.id}, s.columns...) {
		if s.among(present, c.name) {
			continue
		}
		remedy := "drop the table to have it made and filled anew"
		if c == s.id {
			remedy = "name the column for the record's id in id_column"
		}
		return fmt.Errorf("the table %s has no column %s; add it (ALTER TABLE %s ADD %s %s), or %s",
			s.name, c.name, s.dialect.table(s.name), s.dialect.quote(c.name), s.dialect.types[c.kind], remedy)
	}
	return nil
}

// ensure returns a table's columns. It creates the table only if it is
// missing, so a user who may not create tables can fill one.
func (s *session) ensure(ctx context.Context, table definition, beforeCreating func() error) ([]string, error) {
	present, err := s.conn.columnsOf(ctx, table.name)
	if err != nil || present != nil {
		return present, err
	}
	if beforeCreating != nil {
		if err := beforeCreating(); err != nil {
			return nil, err
		}
	}
	// Another node may be creating it at the same moment.
	failure := s.conn.create(ctx, table)
	present, err = s.conn.columnsOf(ctx, table.name)
	if present == nil && failure != nil {
		return nil, fmt.Errorf("create the table %s: %w", table.name, failure)
	}
	return present, err
}

func (s *session) among(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool {
		return other == name || s.dialect.foldsNames && strings.EqualFold(other, name)
	})
}

// takeOver makes this session the stream's holder, and reads its checkpoint.
func (s *session) takeOver(ctx context.Context) error {
	found, err := s.lockCheckpoint(ctx)
	if err != nil {
		return err
	}
	if found != nil {
		return s.Commit(ctx, found[1])
	}
	row := sink.Row{[]byte(s.key), []byte(s.name.name), []byte(s.holder), []byte("{}")}
	if err := s.conn.insert(ctx, s.checkpoints, checkpointColumns, []sink.Row{row}); err != nil {
		return err
	}
	return s.Commit(ctx, "{}")
}

// lockCheckpoint starts a transaction, and returns the stream's holder and
// checkpoint if it has any.
func (s *session) lockCheckpoint(ctx context.Context) ([]string, error) {
	if err := s.conn.begin(ctx); err != nil {
		return nil, err
	}
	s.inTransaction = true
	d := s.dialect
	rows, err := s.conn.query(ctx, fmt.Sprintf(
		"SELECT %s FROM %s WHERE %s%s",
		d.list(
			[]string{holderColumn.name, checkpointColumn.name},
		),
		d.table(s.checkpoints),
		d.equate([]column{keyColumn}, 0, ""),
		d.lockRow,
	), s.key)
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0], err
}

// enter makes sure of a transaction in which this session is still the holder.
func (s *session) enter(ctx context.Context) error {
	if s.inTransaction {
		return nil
	}
	found, err := s.lockCheckpoint(ctx)
	if err == nil && !slices.Equal(found, []string{s.holder, s.checkpoint}) {
		return errOvertaken
	}
	return err
}

func (s *session) Checkpoint() string { return s.checkpoint }

func (s *session) Commit(ctx context.Context, checkpoint string) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	if err := s.enter(ctx); err != nil {
		return err
	}
	row := sink.Row{[]byte(s.holder), []byte(checkpoint), []byte(s.key)}
	err := s.update(ctx, s.checkpoints, []column{holderColumn, checkpointColumn}, []column{keyColumn}, []sink.Row{row})
	if err != nil {
		return err
	}
	s.inTransaction, s.checkpoint = false, checkpoint
	return s.conn.exec(ctx, "COMMIT")
}

// update takes rows of the values followed by the key.
func (s *session) update(ctx context.Context, table tableName, values, key []column, rows []sink.Row) error {
	d := s.dialect
	statement := fmt.Sprintf(
		"UPDATE%s %s SET %s WHERE %s", d.orAbort, d.table(table), d.equate(values, 0, ", "),
		d.equate(key, len(values), " AND "),
	)
	return s.conn.each(ctx, statement, slices.Concat(values, key), rows)
}

func (s *session) Close() { s.conn.close() }
