// Package report shows plans and runs to people, as text and as SVG.
package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/syncline/syncline/internal/flow/plan"
)

const barWidth = 60

// phase is a kind of stretch in a service's life.
type phase struct {
	name   string
	symbol byte
	colour string
}

var (
	waiting   = phase{"waiting", '.', "#e69f00"}
	executing = phase{"executing", '=', "#c9d1d9"}
	reading   = phase{"read lock", 'R', "#0072b2"}
	writing   = phase{"write lock", 'W', "#c2185b"}
	phases    = []phase{reading, executing, waiting, writing}
)

type span struct {
	phase
	from, to plan.Seconds
}

// spans returns a step's phases in the order to paint them: the locks last,
// because they are short and must stay visible.
func spans(s plan.Step) []span {
	return slices.DeleteFunc([]span{
		{executing, s.ReadUnlock, s.ExecDone},
		{waiting, s.ReadLock - s.ReadWait, s.ReadLock},
		{waiting, s.ExecDone, s.WriteLock},
		{reading, s.ReadLock, s.ReadUnlock},
		{writing, s.WriteLock, s.WriteUnlock},
	}, func(s span) bool { return s.to <= s.from })
}

// Timeline returns every service's timestamps, a picture of them, each table's
// record and the totals.
func Timeline(t plan.Timeline) string {
	var text strings.Builder
	columns(
		&text,
		"SERVICE\tCLASS\tPARTITION\tREAD LOCK\tREAD UNLOCK\tEXEC DONE\tWRITE LOCK\tWRITE UNLOCK\tWAITED",
		func(w io.Writer) {
			for _, s := range t.Steps {
				fmt.Fprintf(
					w, "%s\t%s\t%d\t%v\t%v\t%v\t%v\t%v\t%v\n", s.Name, s.Class, s.Partition, s.ReadLock, s.ReadUnlock,
					s.ExecDone, s.WriteLock, s.WriteUnlock, s.ReadWait+s.WriteWait,
				)
			}
		},
	)
	if t.Total > 0 {
		bars(&text, t)
	}
	columns(&text, "TABLE\tSERVICE\tLOCK\tFROM\tTO\tBYTES", func(w io.Writer) {
		for _, table := range t.Tables() {
			for _, op := range table.Operations {
				lock := "read"
				if op.Write {
					lock = "write"
				}
				fmt.Fprintf(w, "%s\t%s\t%s\t%v\t%v\t%s\n", table.Name, op.Service, lock, op.From, op.To, size(op.Bytes))
			}
		}
	})
	text.WriteString(totals(t.Summary) + "\n")
	return text.String()
}

func bars(text *strings.Builder, t plan.Timeline) {
	cell := func(at plan.Seconds) int { return max(min(int(at.Float()/t.Total.Float()*barWidth), barWidth-1), 0) }
	columns(text, fmt.Sprintf("\t0%*s", barWidth+1, t.Total.String()+" s"), func(w io.Writer) {
		for _, step := range t.Steps {
			bar := []byte(strings.Repeat(" ", barWidth))
			for _, s := range spans(step) {
				for i := cell(s.from); i <= cell(s.to); i++ {
					bar[i] = s.symbol
				}
			}
			fmt.Fprintf(w, "%s\t|%s|\n", step.Name, bar)
		}
		key := make([]string, len(phases))
		for i, p := range phases {
			key[i] = fmt.Sprintf("%c %s", p.symbol, p.name)
		}
		fmt.Fprintf(w, "\t %s\n", strings.Join(key, "   "))
	})
}

func totals(s plan.Summary) string {
	if s.Deadline == 0 {
		return fmt.Sprintf("Total %v s, sync %v s, I/O %v s", s.Total, s.Sync, s.IO)
	}
	return fmt.Sprintf("Total %v s, sync %v s (%.2f%% of the deadline), I/O %v s (%.2f%%); deadline of %g s %s",
		s.Total, s.Sync, 100*s.SyncShare, s.IO, 100*s.IOShare, s.Deadline.Float(), verdict(s))
}

func verdict(s plan.Summary) string {
	switch {
	case s.Deadline == 0:
		return "-"
	case s.MissedDeadline:
		return "missed"
	default:
		return "met"
	}
}

// columns aligns a header and tab-separated rows, and leaves a blank line.
func columns(text *strings.Builder, header string, rows func(io.Writer)) {
	w := tabwriter.NewWriter(text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, header)
	rows(w)
	_ = w.Flush() // a strings.Builder never fails
	text.WriteByte('\n')
}

func size(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }
