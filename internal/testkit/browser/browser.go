// Package browser starts the browser of the tests and benchmarks.
package browser

import (
	"context"
	"os"

	"github.com/chromedp/chromedp"

	"github.com/syncline/syncline/internal/testkit/proc"
)

// NewTab returns a tab of the program at path, headless and confined to loopback.
// The browser starts with the first action.
func NewTab(path string) (tab context.Context, stop func()) {
	options := append(
		chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path),
		chromedp.StartTimeout(proc.Patience),
		chromedp.DisableGPU,
		chromedp.Flag(
			"disable-quic", true,
		),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // it refuses to start as root otherwise
	}
	allocated, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	tab, closeTab := chromedp.NewContext(allocated)
	return tab, func() {
		closeTab()
		stopBrowser()
	}
}
