package main

import (
	"context"
	"fmt"
	"regexp"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/syncline/syncline/internal/testkit/browser"
	"github.com/syncline/syncline/internal/testkit/proc"
)

// A view is an address within the status page, and a text that shows once it is drawn.
type view struct {
	workload      workload
	address, text string
}

// timeViews loads each view afresh in a real browser. Only the wall time includes the browser's work.
func (n *sweptNode) timeViews(views []view) {
	program, found := findPeer("chromium")
	if !found || n.err != nil {
		return
	}
	tab, stop := browser.NewTab(program)
	defer stop()
	login := regexp.MustCompile(`#login=\S+`).FindString(n.prepare("login"))
	n.step(func() error { return show(tab, n.url+"/"+login, "Sign out") })
	for _, v := range views {
		n.timeServer(
			operation{workload: v.workload, line: "the page, " + v.address},
			func() error { return show(tab, n.url+"/"+v.address, v.text) },
		)
	}
}

func show(tab context.Context, address, text string) error {
	if err := chromedp.Do(tab, chromedp.Navigate("about:blank"), chromedp.Navigate(address)); err != nil {
		return err
	}
	for deadline := time.Now().Add(proc.Patience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		// innerText, unlike textContent, waits for the layout.
		shown, err := chromedp.Run(
			tab, chromedp.Evaluate[bool](fmt.Sprintf("document.body.innerText.includes(%q)", text)),
		)
		if shown || err != nil {
			return err
		}
	}
	return fmt.Errorf("the page does not show %q", text)
}
