package sqlite

import (
	"context"
	"fmt"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/syncline/syncline/internal/store"
)

// Check runs SQLite's own check of the file's pages and indexes.
func (r *reader) Check(ctx context.Context) error {
	defer r.conn.db.SetInterrupt(r.conn.db.SetInterrupt(ctx))
	return r.conn.with(`PRAGMA integrity_check(1)`, func(stmt *sqlite3.Stmt) error {
		if stmt.Step() && stmt.ColumnText(0) != "ok" {
			return fmt.Errorf(
				"%w: %s", store.ErrDamaged, strings.TrimPrefix(stmt.ColumnText(0), "*** in database main ***\n"),
			)
		}
		return stmt.Err()
	})
}
