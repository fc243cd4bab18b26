// The race detector changes what io.ReadAll allocates.

//go:build !race

package outbound_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"runtime"
	"strconv"
	"testing"
)

func TestABodyTakesLittleMoreMemoryThanItsSize(t *testing.T) {
	rows := bytes.Repeat([]byte("2024-03-01T05:00:00Z,1.5\n"), 700_000)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var out io.Writer = w
		switch r.URL.Path {
		case "/declared":
			w.Header().Set("Content-Length", strconv.Itoa(len(rows)))
		case "/gzip":
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			defer packed.Close()
			out = packed
		}
		_, _ = out.Write(rows)
	})
	for path, most := range map[string]float64{"/declared": 1.1, "/chunked": 2.1, "/gzip": 2.2} {
		request := ask(t, server+path, "")
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		resp, err := request()
		runtime.ReadMemStats(&after)
		if err != nil || !bytes.Equal(resp.Body, rows) {
			t.Fatalf("%s: the body differs, %v", path, err)
		}
		allocated := float64(after.TotalAlloc-before.TotalAlloc) / float64(len(rows))
		held := float64(cap(resp.Body)) / float64(len(rows))
		t.Logf("%s: allocated %.2f times its size, and holds %.2f", path, allocated, held)
		if allocated > most || held > 1.01 {
			t.Errorf("%s: want at most %.1f and 1.01", path, most)
		}
	}
}
