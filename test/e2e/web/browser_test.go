package web

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/syncline/syncline/internal/testkit/browser"
	"github.com/syncline/syncline/internal/testkit/proc"
	"github.com/syncline/syncline/internal/testkit/servers"
	"github.com/syncline/syncline/test/e2e"
)

var screenshots = flag.String("screenshots", "", "save a picture of each view in this `directory`")

func TestMain(m *testing.M) { e2e.Main(m) }

// A tab is one of headless Chromium. Any exception in its page, and any
// breach of the page's security policy, fails the test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func newTab(t *testing.T) *tab {
	ctx, stop := browser.NewTab(servers.Program(t, "chromium"))
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.IsException() ||
				message.Type == chromedp.ConsoleError && !strings.HasPrefix(message.Text, "Failed to load resource") {
				t.Errorf("the page reports: %s", message)
			}
		}
	}()
	t.Cleanup(func() {
		stop()
		<-read
	})
	b := &tab{t, ctx}
	b.resemble(desktop, "light")
	return b
}

const desktop, phone = 1200, 360

func (b *tab) resemble(width int64, scheme string) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, 740))
	_, err := chromedp.Call(
		b.ctx,
		emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		},
	)
	must(b.t, err)
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

// open loads an address afresh.
func (b *tab) open(address string) {
	b.t.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(address))
}

// until waits for a JavaScript expression to be true. Its arguments are written as JSON.
func (b *tab) until(format string, args ...any) {
	b.t.Helper()
	for i, arg := range args {
		quoted, err := json.Marshal(arg)
		must(b.t, err)
		args[i] = string(quoted)
	}
	condition := fmt.Sprintf(format, args...)
	var err error
	if !proc.Until(func() (met bool) {
		met, err = chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+condition+")"))
		return met
	}) {
		text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		b.t.Fatalf("gave up waiting for %s (%v); the page says:\n%s", condition, err, text)
	}
}

// sees waits for each text to be in an element that a selector finds.
func (b *tab) sees(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(`[...document.querySelectorAll(%v)].some(e => e.textContent.includes(%v))`, selector, text)
	}
}

func (b *tab) counts(selector string, want int) {
	b.t.Helper()
	b.until(`document.querySelectorAll(%v).length === %v`, selector, want)
}

// click presses the first link or button within a selector that has a text.
func (b *tab) click(within, text string) {
	b.t.Helper()
	b.until(
		`(e => e && (e.click(), true))([...document.querySelectorAll(%v)].find(e => e.textContent.includes(%v)))`,
		within+" :is(a, button)", text,
	)
}

func (b *tab) types(selector, text string) {
	b.t.Helper()
	b.counts(selector, 1)
	b.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

// fits checks that the view needs no sideways scrolling, on a desktop or a phone.
func (b *tab) fits(name string) {
	b.t.Helper()
	for _, screen := range []struct {
		width  int64
		scheme string
	}{{phone, "dark"}, {desktop, "light"}} {
		b.resemble(screen.width, screen.scheme)
		b.until(
			`[document.documentElement, ...document.querySelectorAll(".card")].every(e => e.scrollWidth <= e.clientWidth)`,
		)
		if *screenshots != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			must(b.t, err)
			must(
				b.t,
				os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d.png", name, screen.width)), picture, 0o600),
			)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
