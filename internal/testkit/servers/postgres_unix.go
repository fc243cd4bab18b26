//go:build unix

package servers

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/syncline/syncline/internal/testkit/proc"
)

// nobody runs the server when the tests run as root, which PostgreSQL refuses.
const nobody = 65534

// Server is a PostgreSQL server of a test's own, which it may crash and restart.
type Server struct {
	// Addr is its host and port.
	Addr string

	t         testing.TB
	bin, home string
	running   *proc.Process
}

// StartPostgres creates and starts a server, which is removed when the test ends.
func StartPostgres(t testing.TB) *Server {
	s := newServer(t)
	s.run("initdb", "--no-sync", "--auth=trust", "--username=test", "--no-locale", "data")
	s.Start()
	return s
}

// Replica returns a standby with the server's data as of now. It receives
// nothing more, and Promote starts it.
func (s *Server) Replica() *Server {
	replica := newServer(s.t)
	replica.run("pg_basebackup", "--no-sync", "--checkpoint=fast", "--dbname", s.URL(), "--pgdata", "data")
	if err := os.WriteFile(filepath.Join(replica.home, "data", "standby.signal"), nil, 0o666); err != nil {
		s.t.Fatal(err)
	}
	return replica
}

func newServer(t testing.TB) *Server {
	t.Helper()
	// Debian keeps the server's programs off PATH.
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if found == nil {
		found = []string{Program(t, "initdb")}
	}
	home, err := os.MkdirTemp("", "syncline-postgres-")
	if err == nil && os.Geteuid() == 0 {
		err = os.Chown(home, nobody, nobody)
	}
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	s := &Server{Addr: listener.Addr().String(), t: t, bin: filepath.Dir(found[len(found)-1]), home: home}
	t.Cleanup(func() {
		s.Crash()
		if err := os.RemoveAll(home); err != nil {
			t.Error(err)
		}
	})
	return s
}

// URL returns the server's address for a client.
func (s *Server) URL() string { return PostgresURL(s.Addr) }

// PostgresURL is Server.URL by way of another host and port, such as a proxy's.
func PostgresURL(addr string) string {
	return fmt.Sprintf("postgres://test@%s/postgres?sslmode=disable", addr)
}

// Start starts the server and waits until it answers.
func (s *Server) Start() {
	s.t.Helper()
	host, port, _ := net.SplitHostPort(s.Addr)
	// The machine outlives every crash in a test, so the server need not sync.
	running, err := proc.Start(s.command("postgres", "-D", "data", "-F", "-h", host, "-p", port, "-k", ""))
	if err == nil {
		s.running = running
		_, err = running.Await(`ready to accept`)
	}
	if err != nil {
		s.t.Fatal(err)
	}
}

// Promote starts a replica and makes it a primary.
func (s *Server) Promote() {
	s.t.Helper()
	s.Start()
	conn, err := pgx.Connect(context.Background(), s.URL())
	if err == nil {
		defer conn.Close(context.Background())
		_, err = conn.Exec(context.Background(), `SELECT pg_promote()`)
	}
	if err != nil {
		s.t.Fatal(err)
	}
}

// Crash ends the server at once, without a checkpoint.
func (s *Server) Crash() {
	if s.running != nil {
		_ = s.running.Cmd.Process.Signal(syscall.SIGQUIT) // fails only if it has ended already
		<-s.running.Done
	}
}

func (s *Server) run(program string, args ...string) {
	s.t.Helper()
	if output, err := s.command(program, args...).CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s", program, err, output)
	}
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, program), args...)
	cmd.Dir = s.home
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}
