// Package source_test shows that readings can be stored and watched without being polled for.
package source_test

import (
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/source/decode"
	"github.com/syncline/syncline/internal/source/device"
	"github.com/syncline/syncline/internal/source/ingest"
	"github.com/syncline/syncline/internal/store/storetest"
)

func TestAMessageIsStoredAndItsDeviceFallsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		cfg, err := config.Parse(
			"syncline.yaml", []byte("sources: {lora: {url: 'http://unused.test', time: .t, device: .d}}"),
		)
		must(err)
		st, ctx, sent := storetest.Open(t), t.Context(), time.Now()
		target := ingest.NewTarget(cfg, "lora", st)
		_, err = target.Open(ctx, nil, false)
		must(err)
		decoder, err := decode.New(target.Reader.Decoding())
		must(err)
		message, err := decoder.Open(fmt.Appendf(nil, `[{"d":"a","t":%d},{"d":"a"}]`, sent.Unix()), "")
		must(err)
		contents, err := decoder.Read(ctx, message, "lora", time.Time{})
		must(err)
		writer := target.NewWriter(time.Time{})
		must(contents.Parts(ctx, func(rows decode.Batch, last bool) error {
			counts, err := writer.Commit(ctx, target.Prepare(rows, last), nil)
			if counts.Readings != 1 || counts.Aside != 1 {
				t.Errorf("stored %+v", counts)
			}
			return err
		}))

		alerter := device.Alerter{Store: st, Log: slog.Default(), Node: "gw", Source: "lora", Began: sent}
		alerter.Devices = func(yield func([]device.Activity) bool) {
			yield([]device.Activity{{Name: "a", Newest: sent, Checked: time.Now(), Step: time.Hour}})
		}
		for _, want := range []device.State{device.Online, device.Silent} {
			must(alerter.Round(ctx))
			states, err := device.Recorded(ctx, st, "lora")
			if err != nil || states["a"] != want {
				t.Errorf("recorded %v, %v; want %s", states, err, want)
			}
			time.Sleep(4 * time.Hour)
		}
	})
}
