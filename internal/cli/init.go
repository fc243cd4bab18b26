package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/syncline/syncline/internal/config"
	"github.com/syncline/syncline/internal/reading"
	"github.com/syncline/syncline/internal/record"
	"github.com/syncline/syncline/internal/source/draft"
)

func (a *app) initCommand() *cobra.Command {
	request := draft.Request{Headers: config.Headers{}}
	var headers []string
	cmd := &cobra.Command{
		Use:   "init URL",
		Short: "Draft a source from a real response",
		Long: `Fetch URL once and print a configuration that reads the response. Times and
devices in the URL become placeholders, and keys become environment variables.`,
		Example: `  syncline init 'https://platform.example/stations/17/readings?start=2026-01-01' > syncline.yaml
  syncline poll --once --dry-run`,
		Args: cobra.MatchAll(exactArgs(1), func(_ *cobra.Command, args []string) error {
			request.URL = args[0]
			for _, header := range headers {
				name, value, ok := strings.Cut(header, ":")
				if !ok {
					return errors.New("--header: write it as 'Name: value'")
				}
				request.Headers[strings.TrimSpace(name)] = strings.TrimSpace(value)
			}
			if request.Name != "" {
				return record.CheckCollection(request.Name)
			}
			return nil
		}),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.draftSource(cmd.Context(), request) },
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Name, "name", "", "the source's `NAME` (default: from the host)")
	flags.StringArrayVarP(&headers, "header", "H", nil, "a request header, as `'Name: value'`; may be repeated")
	flags.StringVar(&request.Timezone, "timezone", "", "the `ZONE` of times that name none")
	flags.StringVar(&request.RowTimeFormat, "time-format", "", "how rows write their time, as a strftime `PATTERN`")
	flags.StringVar(&request.Encoding, "encoding", "", "the response's `CHARSET`, such as gbk")
	return cmd
}

func (a *app) draftSource(ctx context.Context, request draft.Request) error {
	source, err := draft.From(ctx, request)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprint(a.stdout, source.YAML); err != nil {
		return err
	}
	if readings := source.Readings; len(readings) > 0 {
		byTime := func(a, b reading.Reading) int { return a.Time.Compare(b.Time) }
		fmt.Fprintf(
			a.stderr,
			"This source finds %s in the response, from %s to %s.\n",
			counted(len(readings), "reading"),
			slices.MinFunc(
				readings, byTime,
			).Time.Format(
				time.RFC3339,
			),
			slices.MaxFunc(readings, byTime).Time.Format(time.RFC3339),
		)
	}
	for _, doubt := range source.Doubts {
		fmt.Fprintln(a.stderr, "Note:", printable(doubt))
	}
	for _, task := range source.Left {
		fmt.Fprintln(a.stderr, "To do:", printable(task))
	}
	fmt.Fprintln(a.stderr, "With the draft saved as syncline.yaml, try it: syncline poll --once --dry-run")
	return nil
}
