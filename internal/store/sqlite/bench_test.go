package sqlite_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/store"
	"github.com/syncline/syncline/internal/store/storetest"
)

// BenchmarkWrite reports the time of one durable record.
func BenchmarkWrite(b *testing.B) {
	data := record.Data(`{"v":"` + strings.Repeat("x", 192) + `"}`)
	for _, shape := range []struct {
		name           string
		batch, devices int
	}{{"single", 1, 1}, {"ordered", 5000, 1}, {"interleaved", 5000, 1000}} {
		b.Run(shape.name, func(b *testing.B) {
			s := storetest.Open(b)
			for done := 0; done < b.N; done += shape.batch {
				changes := make([]store.Change, min(shape.batch, b.N-done))
				for i := range changes {
					changes[i] = store.Change{
						ID:   fmt.Sprintf("device-%04d/%030d", (done+i)%shape.devices, done+i),
						Data: data,
					}
				}
				if _, err := s.Write(b.Context(), "c", changes...); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
