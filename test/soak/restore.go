//go:build linux

package main

import (
	"context"
	"os"

	"github.com/jackc/pgx/v5"
)

// Hubs are copied and put back behind Syncline's back, as a snapshot of a disk
// or a database's own backup is. That is the case that it has to notice by itself.

const (
	copyTables = `DO $$ DECLARE t text; BEGIN
		FOR t IN SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND tablename LIKE 'syncline%' LOOP
			EXECUTE format('DROP TABLE IF EXISTS %1$I; CREATE TABLE %1$I AS TABLE %2$I', 'copy_' || t, t);
		END LOOP; END $$`
	restoreTables = `DO $$ DECLARE t text; BEGIN
		FOR t IN SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND tablename LIKE 'syncline%' LOOP
			IF to_regclass(quote_ident('copy_' || t)) IS NULL THEN
				EXECUTE format('DROP TABLE %I', t);
			ELSE
				EXECUTE format('TRUNCATE %2$I; INSERT INTO %2$I TABLE %1$I', 'copy_' || t, t);
			END IF;
		END LOOP; END $$`
	// endSessions ends those of a killed hub, which a stalled link keeps open with their locks.
	endSessions = `SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = current_schema()`
)

// snapshot copies the store of a running node as it is at one moment.
func (n *node) snapshot(ctx context.Context) error {
	if n.store != "" {
		return execute(ctx, n.store, "BEGIN ISOLATION LEVEL REPEATABLE READ", copyTables, "COMMIT")
	}
	if err := os.RemoveAll(n.path("snapshot")); err != nil {
		return err
	}
	return n.freeze(func() error { return os.CopyFS(n.path("snapshot"), os.DirFS(string(n.disk))) })
}

// restore puts the snapshot back. The node must be down, and its disk have room.
func (n *node) restore(ctx context.Context) error {
	if n.store != "" {
		return execute(ctx, n.store, endSessions, restoreTables)
	}
	files, err := os.ReadDir(string(n.disk))
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := os.RemoveAll(n.path("data/" + file.Name())); err != nil {
			return err
		}
	}
	return os.CopyFS(string(n.disk), os.DirFS(n.path("snapshot")))
}

func execute(ctx context.Context, url string, statements ...string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
