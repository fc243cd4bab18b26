package postgres

import (
	"crypto/sha256"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/syncline/syncline/internal/store"
)

// Ids, names and data are bytea, so that they stay byte for byte and sort by
// their bytes, whatever the database's encoding and collation.
const (
	sharedTables = `
		CREATE TABLE IF NOT EXISTS syncline_format (version integer NOT NULL);
		INSERT INTO syncline_format SELECT %d WHERE NOT EXISTS (SELECT FROM syncline_format);
		CREATE TABLE IF NOT EXISTS syncline_collections (name text COLLATE "C" PRIMARY KEY);
		CREATE TABLE IF NOT EXISTS syncline_cursors (
			collection text COLLATE "C",
			name       bytea,
			value      bytea NOT NULL,
			PRIMARY KEY (collection, name)
		) WITH (fillfactor = 50);
		CREATE TABLE IF NOT EXISTS syncline_leases (
			name    bytea PRIMARY KEY,
			token   text NOT NULL UNIQUE,
			expires timestamptz NOT NULL
		) WITH (fillfactor = 50)`

	collectionTable = `
		CREATE TABLE %[1]s (
			seq        bigint PRIMARY KEY,
			updated_at bigint NOT NULL, -- Unix milliseconds
			conflict   boolean NOT NULL,
			id         bytea NOT NULL UNIQUE,
			meta       bytea NOT NULL,
			data       bytea            -- NULL once deleted
		);
		CREATE INDEX ON %[1]s (id) WHERE conflict`
)

// tableOf names a collection's table. The hash keeps long names apart within
// PostgreSQL's 63 bytes, and keeps every name from matching another's index.
func tableOf(collection string) string {
	sum := sha256.Sum256([]byte(collection))
	return pgx.Identifier{fmt.Sprintf("syncline_%.30s_%x", collection, sum[:6])}.Sanitize()
}

// setUp creates the shared tables, under a lock since nodes may start together.
func (c *conn) setUp() error {
	const undefinedTable = "42P01"
	versions, err := collect(c, pgx.RowTo[int64], `SELECT version FROM syncline_format`)
	if len(versions) > 0 {
		return store.CheckFormat("the PostgreSQL store", versions[0])
	} else if err != nil && !hasCode(err, undefinedTable) {
		return err
	}
	if err := c.beginLocked(exclusive, ".schema"); err != nil {
		return err
	}
	return c.exec(fmt.Sprintf(sharedTables, store.FormatVersion) + `; COMMIT`)
}
