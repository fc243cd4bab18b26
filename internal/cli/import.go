package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/syncline/syncline/internal/cli/progress"
	"github.com/syncline/syncline/internal/format/numtext"
	"github.com/syncline/syncline/internal/format/timetext"
	"github.com/syncline/syncline/internal/node"
	"github.com/syncline/syncline/internal/upkeep/transfer"
)

// importFlags are those that need reading before they are options.
type importFlags struct {
	transfer.ImportOptions
	timezone, timeFormat, encoding, decimal string
}

func (a *app) importCommand() *cobra.Command {
	var f importFlags
	cmd := &cobra.Command{
		Use:   "import COLLECTION FILE",
		Short: "Store the records in an NDJSON, JSON or CSV file; - is stdin",
		Long: `Store all of a file's rows, or none if one of them is wrong. The file is an
export, or any table or JSON whose rows have an id, or a device and a time.`,
		Example: `  syncline import tariffs tariffs.ndjson
  syncline import tariffs prices.csv --id Band
  syncline import river logger.csv --device Station --time Date --timezone Asia/Shanghai`,
		Args: collectionArgs(2),
		RunE: a.withNode(func(cmd *cobra.Command, n *node.Node, args []string) error {
			if err := f.read(); err != nil {
				return err
			}
			counts, err := a.importFile(cmd.Context(), n, args[0], args[1], f.ImportOptions)
			if err != nil {
				return fmt.Errorf("import %s: nothing was stored: %w", args[1], err)
			}
			if a.asJSON {
				return a.printJSON(counts)
			}
			fmt.Fprintf(
				a.stdout, "Imported %s into %s: %s created, %s updated, %s deleted, %s unchanged.\n",
				counted(counts.Rows(), "row"), args[0], count(counts.Created), count(counts.Updated),
				count(counts.Deleted), count(counts.Unchanged),
			)
			return nil
		}),
	}
	flags := cmd.Flags()
	flags.Var(fileFormat{&f.Format}, "format", "the file's format (default: as it starts)")
	flags.StringVar(&f.ID, "id", "", "the `COLUMN` of each row's id, or jq (default id)")
	flags.StringVar(&f.Device, "device", "", "store readings, with the device in this `COLUMN`, or jq (default device)")
	flags.StringVar(&f.Time, "time", "", "store readings, with the time in this `COLUMN`, or jq (default time)")
	flags.StringVar(&f.Key, "key", "", "the `COLUMN` that tells apart readings of one device and time, or jq")
	flags.StringVar(&f.Prefix, "prefix", "", "`TEXT` to put before every id")
	flags.StringVar(&f.timezone, "timezone", "", "the `ZONE` of times that name none")
	flags.StringVar(&f.timeFormat, "time-format", "", "the `FORMAT` of times: a strftime pattern, unix or spreadsheet")
	flags.StringVar(&f.encoding, "encoding", "", "the file's `CHARSET`, such as gbk (default utf-8)")
	flags.StringVar(
		&f.decimal, "decimal", "", "the decimal `SIGN` of a table, point or comma (default: as its numbers show)",
	)
	flags.IntVar(&f.UnitRows, "unit-rows", 0, "skip `N` rows of units under a table's header")
	for _, ofReadings := range []string{"device", "time", "key"} {
		atMostOneFlag(cmd, "id", ofReadings)
	}
	return a.withJSON(cmd)
}

func (f *importFlags) read() (err error) {
	if f.Times.Zone, err = timetext.LoadZone(f.timezone); err != nil {
		return badFlag("timezone", err)
	}
	if f.Times.Format, err = timetext.ParseFormat(f.timeFormat); err != nil {
		return badFlag("time-format", err)
	}
	f.Decimal = map[string]numtext.Decimal{"point": numtext.Point, "comma": numtext.Comma}[f.decimal]
	if f.Decimal == 0 && f.decimal != "" {
		return badFlag("decimal", errors.New("use point or comma"))
	}
	if f.UnitRows < 0 {
		return badFlag("unit-rows", errors.New("must not be negative"))
	}
	// The UTF-8 decoder would replace bad bytes, where the default refuses them.
	if f.encoding != "" && !strings.EqualFold(strings.ReplaceAll(f.encoding, "-", ""), "utf8") {
		if f.Encoding, err = htmlindex.Get(f.encoding); err != nil {
			return badFlag("encoding", errors.New("unknown charset: use a name such as gbk, shift_jis or windows-1252"))
		}
	}
	return badFlag("time-format", f.Times.Format.CheckReadable())
}

func (a *app) importFile(
	ctx context.Context, n *node.Node, collection, path string, options transfer.ImportOptions,
) (transfer.Counts, error) {
	input := a.stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return transfer.Counts{}, errors.Unwrap(err)
		}
		defer file.Close()
		input = file
	}
	var received, rows atomic.Int64
	options.Progress = rows.Store
	defer progress.Start(a.stderr, func() string {
		if rows.Load() == 0 && received.Load() > 0 {
			return "received " + humanize.IBytes(uint64(received.Load()))
		}
		return "imported " + counted(rows.Load(), "row")
	})()
	whole, discard, err := settle(ctx, input, &received)
	if err != nil {
		return transfer.Counts{}, err
	}
	defer discard()
	return transfer.Import(ctx, n.Store, collection, whole, options)
}
