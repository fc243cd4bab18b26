// Package servers finds the real servers and programs that tests use. A test
// whose server is not there is skipped, unless SYNCLINE_TEST_ALL is set.
package servers

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/syncline/syncline/internal/testkit/faultproxy"
)

// Skip skips a test that lacks what it needs, or fails it if all tests must run.
func Skip(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("SYNCLINE_TEST_ALL") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// URL returns the server that an environment variable names.
func URL(t testing.TB, variable string) string {
	t.Helper()
	address := os.Getenv(variable)
	if address == "" {
		Skip(t, "set %s to run this test", variable)
	}
	return address
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Skip(t, "install %s to run this test", name)
	}
	return path
}

// Postgres returns the URL of an empty schema, which is dropped when the test ends.
func Postgres(t testing.TB) string {
	t.Helper()
	address, drop, err := NewSchema(URL(t, "SYNCLINE_TEST_POSTGRES"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := drop(); err != nil {
			t.Error(err)
		}
	})
	return address
}

// NewSchema creates an empty schema on a PostgreSQL server, and returns a URL that uses it.
func NewSchema(server string) (address string, drop func() error, err error) {
	parsed, err := url.Parse(server)
	if err != nil {
		return "", nil, err
	}
	schema := "test_" + strings.ToLower(rand.Text())
	query := parsed.Query()
	query.Set("search_path", schema)
	parsed.RawQuery = query.Encode()
	run := func(format string) error {
		ctx := context.Background()
		conn, err := pgx.Connect(ctx, server)
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		_, err = conn.Exec(ctx, fmt.Sprintf(format, schema))
		return err
	}
	return parsed.String(), func() error { return run("DROP SCHEMA %s CASCADE") }, run("CREATE SCHEMA %s")
}

// NewProxy returns a breakable relay to a host and port, closed when the test ends.
func NewProxy(t testing.TB, target string) *faultproxy.Proxy {
	t.Helper()
	l, err := faultproxy.New(target)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return l
}
