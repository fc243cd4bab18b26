package api

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/server/rest"
)

func gzipped(text string) string {
	var packed strings.Builder
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func nested(depth int) string {
	return strings.Repeat(`{"a":`, depth-1) + "{}" + strings.Repeat("}", depth-1)
}

func TestLimitsOfSizeAndNesting(t *testing.T) {
	c := start(t)
	const zipped = "Content-Encoding: gzip"
	c.do(
		"PUT /c/transactions", gzipped(entries(`{"itemId":"a","data":`+nested(record.MaxNesting)+`}`)), zipped,
	).want(
		200,
	)
	c.do(
		"PUT /c/transactions", entries(`{"itemId":"b","data":`+nested(record.MaxNesting+1)+`}`),
	).want(
		400, "nests deeper",
	)
	c.do("PUT /c/transactions", entries(`{"itemId":"b","data":`+nested(20_000)+`}`)).want(400, "depth")
	c.do("PUT /c/transactions", strings.Repeat(gzipped(strings.Repeat(" ", 1<<20)), 65), zipped).want(413, "64 MiB")
	c.do("PUT /c/transactions", "{}", zipped).want(400, "cannot be read")
	c.do("PUT /c/transactions", "{}", "Content-Encoding: br").want(415, "gzip")
	c.do(
		"PUT /c/transactions", entries(strings.Repeat(`{"itemId":"b","data":{}},`, maxBatch)+"{}"),
	).want(
		413, "100000 entries",
	)
	c.do("PUT /c/records/b", `{"v":"`+strings.Repeat("x", record.DefaultMaxData)+`"}`).want(413, "max_record")
	c.do("PUT /c/records/"+strings.Repeat("x", 513), "{}").want(400, "512")
	c.list("/c/transactions", "a")
}

func beginPut(conn net.Conn, token string, length int) {
	fmt.Fprintf(
		conn, "PUT /c/records/a HTTP/1.1\r\nHost: node\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n",
		token, length,
	)
}

func wantStatusAfter(t *testing.T, conn net.Conn, status int, after time.Duration) {
	t.Helper()
	defer conn.Close()
	began := time.Now()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	must(t, err)
	defer response.Body.Close()
	if response.StatusCode != status || time.Since(began) > after+endGrace || time.Since(began) < after {
		t.Errorf("got %s after %v, want %d after %v", response.Status, time.Since(began), status, after)
	}
}

func TestLimitsOfTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, network := startOnPipes(t)

		slow := network.dial()
		beginPut(slow, c.token, len(`{"v":1}`))
		for _, char := range `{"v":1}` {
			time.Sleep(stallTimeout - time.Second)
			fmt.Fprintf(slow, "%c", char)
		}
		wantStatusAfter(t, slow, 201, 0)

		silent := network.dial()
		beginPut(silent, c.token, 10)
		wantStatusAfter(t, silent, 408, stallTimeout)

		huge := network.dial()
		beginPut(huge, c.token, maxBody+1)
		wantStatusAfter(t, huge, 413, 0)

		stranger := network.dial()
		beginPut(stranger, "nonsense", 10)
		wantStatusAfter(t, stranger, 401, 0)
	})
}

func TestSilentConnectionsAreClosed(t *testing.T) {
	for name, sent := range map[string]string{
		"nothing":                     "",
		"half a header":               "GET / HTTP/1.1\r\nHo",
		"no next request":             "GET /-/healthy HTTP/1.1\r\nHost: node\r\n\r\n",
		"a body that nobody wants":    "GET /-/healthy HTTP/1.1\r\nHost: node\r\nContent-Length: 9\r\n\r\n",
		"a body that is not admitted": "PUT /c/records/a HTTP/1.1\r\nHost: node\r\nContent-Length: 9\r\n\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				_, network := startOnPipes(t)
				conn := network.dial()
				defer conn.Close()
				must(t, conn.SetDeadline(time.Now().Add(idleTimeout+stallTimeout+time.Second)))
				_, _ = io.WriteString(conn, sent)
				_, err := io.ReadAll(conn)
				must(t, err)
			})
		})
	}
}

func TestAnAnswerMayBeSilentForLongButMustBeRead(t *testing.T) {
	gaveUp := make(chan time.Time, 1)
	routes := []rest.Route{
		{Method: http.MethodPost, Path: "/-/quiet", Handle: func(w http.ResponseWriter, _ *rest.Request) error {
			fmt.Fprint(w, "begun")
			time.Sleep(time.Hour)
			err := http.NewResponseController(w).Flush()
			time.Sleep(time.Hour)
			return err
		}},
		{Method: http.MethodPut, Path: "/-/large", Handle: func(w http.ResponseWriter, _ *rest.Request) error {
			_, err := w.Write(make([]byte, 1<<20))
			gaveUp <- time.Now()
			return err
		}},
	}
	synctest.Test(t, func(t *testing.T) {
		c, network := startOnPipes(t, rest.Feature{Routes: routes})
		c.do("POST /-/quiet", "").want(200, "begun")

		deaf, began := network.dial(), time.Now()
		defer deaf.Close()
		fmt.Fprintf(deaf, "PUT /-/large HTTP/1.1\r\nHost: node\r\nAuthorization: Bearer %s\r\n\r\n", c.token)
		time.Sleep(time.Hour)
		if len(gaveUp) == 0 || (<-gaveUp).Sub(began) != stallTimeout {
			t.Error("a caller that reads nothing was not cut off in time")
		}
	})
}

func TestBodiesAreLimitedInTotal(t *testing.T) {
	c := start(t)
	large := `{"v":"` + strings.Repeat("x", 2*smallBody) + `"}`
	others := reservation{total: &c.server.bodyBytes}
	must(t, others.add(maxBodies))
	c.do("PUT /c/records/a", large).want(429, "together")
	c.do("PUT /c/records/b", "{}").want(201)
	others.release()
	c.do("PUT /c/records/a", large).want(201)
	if held := c.server.bodyBytes.Load(); held != 0 {
		t.Errorf("%d bytes are still counted", held)
	}
}
