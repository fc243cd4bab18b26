package decode_test

import (
	"testing"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/decode"
)

func TestColumnsAreThoseOfTheRowsDevice(t *testing.T) {
	list := map[string]map[string]string{"a": {"site": "Alder", "zone": "Z"}, "b": {"site": "Birch", "zone": "+01:00"}}
	mapping := func(device, values string) *decode.Decoder {
		d, err := decode.New(config.Decoding{
			Records: `.[] | select($columns.site == "Alder")`, Time: ".t + $columns.zone",
			Device: device, Values: values,
		})
		if err != nil {
			t.Fatal(err)
		}
		return d.WithColumns(func(device string) map[string]string { return list[device] })
	}
	doc := []byte(`[{"id":"b","t":"2026-01-01T12:00:00"}]`)
	for device, want := range map[string]string{
		"": `a 12 "Alder"`, ".id": `b 11 "Birch"`, "$columns.site": `Alder 12 "Alder"`, `$device + .id`: `ab 12 "Alder"`,
	} {
		mended := mapping(device, "$columns.site")
		batch, err := mended.Rows(t.Context(), doc, "a", time.Time{})
		if err != nil || len(batch.Readings) != 1 {
			t.Fatalf("device %q: %v, %v", device, batch, err)
		}
		failed, err := mapping(device, "error").Rows(t.Context(), doc, "a", time.Time{})
		if err != nil || len(failed.Rejected) != 1 {
			t.Fatalf("device %q: %v, %v", device, failed, err)
		}
		retried, err := mended.Row(t.Context(), failed.Rejected[0].Row, failed.Rejected[0].Device)
		for _, r := range append(batch.Readings, retried) {
			if got := r.Device + r.Time.UTC().Format(" 15 ") + string(r.Values); got != want {
				t.Errorf("device %q gives %s, %v; want %s", device, got, err, want)
			}
		}
	}
}
