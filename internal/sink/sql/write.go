package sql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/syncline/syncline/internal/sink"
)

// Send makes the table hold exactly the messages' rows for their ids.
func (s *session) Send(ctx context.Context, batch sink.Batch) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	if err := s.enter(ctx); err != nil {
		return err
	}
	err := s.tryWrite(ctx, batch.Messages)
	if _, refused := errors.AsType[*sink.Refusal](err); refused && len(batch.Messages) == 1 {
		// Another node may have inserted the same id since it was looked up.
		err = s.tryWrite(ctx, batch.Messages)
	}
	return err
}

// tryWrite leaves the transaction as it was if it returns a refusal.
func (s *session) tryWrite(ctx context.Context, messages []sink.Message) error {
	if err := s.conn.exec(ctx, "SAVEPOINT batch"); err != nil {
		return err
	}
	failure := s.write(ctx, messages)
	if failure != nil {
		written := namesOf(s.written())
		if s.conn.blamesRows(failure, func(name string) bool { return s.among(written, name) }) {
			failure = &sink.Refusal{Reason: failure}
		}
		if _, refused := errors.AsType[*sink.Refusal](failure); !refused {
			return fmt.Errorf("write to the table %s: %w", s.name, failure)
		}
		if err := s.conn.exec(ctx, "ROLLBACK TO SAVEPOINT batch"); err != nil {
			return fmt.Errorf("%w, after: %s", err, failure.Error())
		}
	}
	if err := s.conn.exec(ctx, "RELEASE SAVEPOINT batch"); err != nil {
		return err
	}
	return failure
}

// rowKey returns the columns that pick out one row.
func (s *session) rowKey() []column {
	if s.numbered {
		return []column{s.id, rowNumberColumn}
	}
	return []column{s.id}
}

// written returns the columns that a row's fields go to.
func (s *session) written() []column {
	return slices.Concat([]column{s.id}, s.columns, s.rowKey()[1:])
}

// write looks up what is there and then deletes, updates and inserts. Unlike
// the databases' own upserts this needs no particular unique index, never
// overwrites another record's row, and lets new rows go in bulk.
func (s *session) write(ctx context.Context, messages []sink.Message) error {
	present, err := s.presentRows(ctx, messages)
	if err != nil {
		return err
	}
	var surplus, changed []sink.Row
	fresh := make([]sink.Row, 0, len(messages))
	for i := range messages {
		m := &messages[i]
		if len(m.Rows) > 1 && !s.numbered {
			return &sink.Refusal{
				Reason: fmt.Errorf("gives %d rows, so the table needs an integer column %s, as part of any unique key",
					len(m.Rows), rowNumberColumn.name),
			}
		}
		numbers := present[m.ID]
		delete(present, m.ID)
		for _, row := range m.Rows {
			last := len(row) - 1
			if numbers[string(row[last])] {
				delete(numbers, string(row[last]))
				changed = append(changed, slices.Concat(row[1:last], row[:1], row[last:]))
			} else {
				fresh = append(fresh, row)
			}
		}
		for number := range numbers {
			surplus = append(surplus, sink.Row{[]byte(m.ID), []byte(number)})
		}
	}
	for other := range present {
		if len(surplus)+len(changed)+len(fresh) > 0 {
			return &sink.Refusal{
				Reason: fmt.Errorf(
					"the column %s does not tell this id from %.80q; give it a type and collation that compare bytes",
					s.id.name, other,
				),
			}
		}
	}
	return s.apply(ctx, surplus, changed, fresh)
}

func (s *session) apply(ctx context.Context, surplus, changed, fresh []sink.Row) (err error) {
	key := s.rowKey()
	if len(surplus) > 0 {
		err = s.conn.each(
			ctx, "DELETE FROM "+s.dialect.table(s.name)+" WHERE "+s.dialect.equate(key, 0, " AND "), key, surplus,
		)
	}
	if err == nil && len(changed) > 0 && len(s.columns) > 0 {
		err = s.update(ctx, s.name, s.columns, key, changed)
	}
	if err == nil && len(fresh) > 0 {
		err = s.conn.insert(ctx, s.name, s.written(), fresh)
	}
	return err
}

// presentRows returns the row numbers in the table, by id as the table has it.
func (s *session) presentRows(ctx context.Context, messages []sink.Message) (map[string]map[string]bool, error) {
	ids := make([]string, 0, len(messages))
	for i := range messages {
		if s.dialect.takesNUL || strings.IndexByte(messages[i].ID, 0) < 0 {
			ids = append(ids, messages[i].ID)
		}
	}
	d := s.dialect
	rows, err := s.conn.queryIn(
		ctx,
		fmt.Sprintf("SELECT %s FROM %s WHERE %s", d.list(namesOf(s.rowKey())), d.table(s.name), d.quote(s.id.name)),
		ids,
	)
	present := make(map[string]map[string]bool, len(rows))
	for _, row := range rows {
		id, number := row[0], "1"
		if s.numbered {
			number = row[1]
		}
		if number == "" {
			return nil, fmt.Errorf("%s is NULL in rows that are already there; set it to 1", rowNumberColumn.name)
		}
		if present[id] == nil {
			present[id] = map[string]bool{}
		}
		present[id][number] = true
	}
	return present, err
}
