package main

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

func init() {
	registerSweepOnBothStores("records", usualRecords, sweepRecords)
	registerSweep("upkeep", usualRecords, sweepUpkeep)
	registerSweepOnBothStores("shapes", usualRecords, sweepShapes)
}

const firstID = "station-000/2026-01-01T00:00:00.000Z"

func readingLine(i int) string { return storedReading(i).line() }

func randomID(i int) string { return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, i))) }

// numbered gives lines that hold the same data under random ids.
func numbered(data string) func(int) string {
	return func(i int) string { return fmt.Sprintf(`{"id":%q,"data":%s}`, randomID(i), data) }
}

// write makes a file of any size, holding one line at a time.
func (n *sweptNode) write(name string, count int, line func(i int) string) {
	n.step(func() error {
		file, err := os.Create(filepath.Join(n.dir, name))
		if err != nil {
			return err
		}
		lines := bufio.NewWriterSize(file, 1<<20)
		for i := range count {
			fmt.Fprintln(lines, line(i))
		}
		return errors.Join(lines.Flush(), file.Close())
	})
}

func (n *sweptNode) fill(collection string, count int, line func(i int) string) {
	n.write("in", count, line)
	n.prepare("import " + collection + " in")
}

// said is a count as the commands print it, and the word after it.
func said(count int, word string) string { return " " + humanize.Comma(int64(count)) + " " + word }

func sweepRecords(s *sweep) {
	n := s.newNode("")
	n.write("in", s.size, readingLine)
	n.time([]operation{
		{linear, "import river in", said(s.size, "created"), 1},
		{linear, "import river in # unchanged", said(s.size, "unchanged"), 1},
		{linear, "export river", "\n", s.size},
		{linear, "export river --format csv", "\nstation-", s.size},
		{linear, "export river --device station-000", "\n", (s.size + 99) / 100},
		{flat, "export river --device station-000 --to 2026-01-01T00:01Z", firstID, 1},
		{flat, "export river --to 2026-01-01T00:01Z", "\n", min(s.size, 100)},
		{flat, "export river --prefix " + firstID, "\n", 1},
		{flat, `put river extra {"n":1}`, "\n", 0},
		{flat, "get river extra", `{"n":1}`, 1},
		{flat, "delete river extra", "\n", 0},
		{flat, "status", said(s.size, ""), some},
		{flat, "conflicts river", `"id"`, 0},
		{linear, "integrity", "No damage found", 1},
	})
}

func sweepUpkeep(s *sweep) {
	n := s.newNode("collections: {river: {keep: 64KiB}}")
	n.fill("river", s.size, readingLine)
	n.prepare("token create old --admin")
	n.time([]operation{
		{flat, "version", "\n", some},
		{flat, "schema", `"$schema"`, 1},
		{flat, "check", "is valid", 1},
		{flat, "token create new --admin", "\n", 1},
		{flat, "token revoke old", "old", 0},
		{flat, "token list", "new", 1},
		{flat, "lock --write river -- echo held", "held", 1},
		{linear, "simulate --collection river --delay 10s --policy adaptive", "adaptive", some},
		{linear, "backup copy", "Backed up", 1},
		{linear, "backup --verify copy", "complete and unchanged", 1},
		{linear, "prune --json", `"dropped"`, min(1, s.size/500)},
		{flat, "prune --json # nothing to drop", `"dropped"`, 0},
		{linear, "restore copy --replace", "Restored", 1},
		{linear, "export river # restored", "\n", s.size},
	})
	s.step(func() error {
		database, err := s.newSchema()
		if database != "" {
			n.write("syncline.yaml", 1, func(int) string { return fmt.Sprintf("store: %q", database) })
			n.time([]operation{{linear, "migrate", "Copied", 1}, {linear, "export river # migrated", "\n", s.size}})
		}
		return errors.Join(err, s.err)
	})
}

func sweepShapes(s *sweep) {
	n, large, hot := s.newNode(""), max(1, s.size/1000), min(s.size, 100)
	n.write("random", s.size, numbered(string(sampleRow(0).AppendJSON(nil))))
	n.write("changed", s.size, numbered(string(sampleRow(1).AppendJSON(nil))))
	n.write("large", large, numbered(`{"samples":[`+strings.Repeat("1234.56,", 32<<10)+`0]}`))
	n.write("hot", s.size, func(i int) string {
		return fmt.Sprintf(
			`{"id":"%d","updatedAt":%q,"data":{"n":%d}}`, i%hot, sampleRow(i).Time.Format(time.RFC3339), i,
		)
	})
	n.time([]operation{
		{linear, "import random random # random ids", said(s.size, "created"), 1},
		{linear, "import random changed # every record updated", said(s.size, "updated"), 1},
		{linear, "export random", "station-001", s.size},
		{flat, "get random " + randomID(0), "station-001", 1},
		{linear, "import large large # 256 KiB for each 1,000", said(large, "created"), 1},
		{linear, "export large", "\n", large},
		{flat, "get large " + randomID(0), "1234.56", 32 << 10},
		{linear, "import hot hot # 100 records, again and again", said(hot, "created"), 1},
		{flat, "export hot", "\n", hot},
		{flat, `put hot 0 {"n":-1}`, "\n", 0},
		{flat, "get hot 0", "-1", 1},
	})
}
