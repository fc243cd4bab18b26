package demo

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	loadresponse "github.com/syncline/syncline/examples/load-response"
	"github.com/syncline/syncline/internal/format/jq"
	"github.com/syncline/syncline/internal/job"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/store"
)

// repriceEvery is how often the hub changes the peak price.
const repriceEvery = 20 * time.Second

// mostLines is how many changes are printed one by one.
const mostLines = 5

// The wording of each kind of record, in jq.
var (
	readingText = jq.MustCompile(`"\(.device) drew \(.values.kw) kW at \(.time[11:19]) UTC"`)
	tariffText  = jq.MustCompile(
		`if .periods then "peak price \(.periods.peak.price), valley price \(.periods.valley.price)" else "demand \(.a) - \(.b) x price" end`,
	)
	controlText = jq.MustCompile(`"\(.action): limit \(.limitKW) kW, of \(.forecastKW) kW forecast"`)
	repriced    = jq.MustCompile(
		`.data | if .periods then .periods.peak.price = [.periods.peak.price, 1.4, 0.8][$round % 3] end`, "round",
	)
)

// narrate plays the hub's operator, and prints what each node stores as it arrives.
func narrate(ctx context.Context, out io.Writer, edge, hub *node.Node) error {
	lines := make(chan string)
	group, ctx := errgroup.WithContext(ctx)
	for _, w := range []watch{
		{edge, "readings", "polled", readingText, false},
		{hub, "tariffs", "published", tariffText, true},
		{edge, "tariffs", "synced down", tariffText, true},
		{edge, "control", "flow wrote", controlText, true},
		{hub, "control", "synced up", controlText, true},
	} {
		group.Go(func() error { return w.follow(ctx, lines) })
	}
	group.Go(func() error { return publishTariffs(ctx, hub) })
	for {
		select {
		case line := <-lines:
			fmt.Fprintln(out, time.Now().Format(time.TimeOnly), line)
		case <-ctx.Done():
			return group.Wait()
		}
	}
}

func publishTariffs(ctx context.Context, hub *node.Node) error {
	for round := 0; ; round++ {
		var changes []store.Change
		for line := range strings.Lines(loadresponse.Tariffs) {
			id, _ := jq.Text(jq.Member([]byte(line), "id"))
			data, err := repriced.One(ctx, []byte(line), fmt.Append(nil, round))
			if err != nil {
				return err
			}
			changes = append(changes, store.Change{ID: id, Data: data})
		}
		if _, err := hub.Store.Write(ctx, "tariffs", changes...); err != nil {
			return err
		}
		if err := job.Sleep(ctx, repriceEvery); err != nil {
			return err
		}
	}
}

// watch prints the changes to one collection on one node.
type watch struct {
	node       *node.Node
	collection string
	verb       string
	text       *jq.Expr
	showID     bool
}

func (w watch) follow(ctx context.Context, lines chan<- string) error {
	watcher, err := w.node.Store.Watch(w.collection)
	if err != nil {
		return err
	}
	defer watcher.Close()
	for after := int64(0); ; {
		var news []string
		err := w.node.Store.View(ctx, w.collection, func(snap *store.Snapshot) error {
			for entry, err := range snap.Log(after, "") {
				if err != nil {
					return err
				}
				news, after = append(news, w.describe(ctx, entry)), entry.Seq
			}
			return nil
		})
		if err != nil {
			return err
		}
		if len(news) > mostLines {
			news = []string{fmt.Sprintf("%d %s; the last: %s", len(news), w.collection, news[len(news)-1])}
		}
		for _, text := range news {
			select {
			case lines <- fmt.Sprintf(" %-4s  %-11s  %s", w.node.Config.Node, w.verb, text):
			case <-ctx.Done():
			}
		}
		select {
		case <-watcher.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// describe falls back on the id, since visitors may put or delete any record.
func (w watch) describe(ctx context.Context, entry store.Entry) string {
	text, err := w.text.Text(ctx, entry.Data())
	switch {
	case err != nil || !entry.Live():
		return fmt.Sprintf("%q", entry.ID)
	case w.showID:
		return fmt.Sprintf("%-12s  %s", entry.ID, text)
	}
	return text
}
