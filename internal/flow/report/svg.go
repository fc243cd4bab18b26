package report

import (
	"bytes"
	"cmp"
	"fmt"
	"html"
	"math"
	"slices"

	"github.com/syncline/syncline/internal/flow/plan"
)

// The drawing's measures, in pixels.
const (
	plotWidth   = 720.0
	rowHeight   = 22.0
	bytesHeight = 160.0
	margin      = 24.0
	charWidth   = 7.0
)

const ink = "#1f2328"

// tableColours go to the tables that are written most; the rest count only in the total.
var tableColours = []string{"#0072b2", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"}

// SVG draws the lock timeline above the cumulative bytes written.
func SVG(t plan.Timeline) []byte {
	d := drawing{left: 80, end: max(t.Total.Float(), 1e-3)}
	if t.Deadline < 2*t.Total {
		d.end = max(d.end, t.Deadline.Float())
	}
	for _, step := range t.Steps {
		d.left = max(d.left, margin+charWidth*float64(len(step.Name)))
	}
	const rowsTop = 92.0
	rowsBottom := rowsTop + rowHeight*float64(len(t.Steps))
	bytesTop := rowsBottom + 84
	width, height := d.left+plotWidth+2*margin, bytesTop+bytesHeight+1.5*margin

	d.add(
		`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %[1]g %[2]g" width="%[1]g" height="%[2]g" role="img" font-family="sans-serif" font-size="12">`,
		width,
		height,
	)
	d.add(
		`<title>Lock timeline of %s</title><rect width="100%%" height="100%%" fill="#fff"/>`, html.EscapeString(t.Flow),
	)
	d.text(d.left, 26, `font-size="16" font-weight="bold"`, fmt.Sprintf("%s, %s mechanism", t.Flow, t.Mechanism))
	d.text(d.left, 46, "", totals(t.Summary))
	d.key(rowsTop-16, phases)
	d.timeAxis(rowsTop, rowsBottom)
	for i, step := range t.Steps {
		d.row(rowsTop+rowHeight*float64(i), step)
	}
	if deadline := t.Deadline.Float(); deadline > 0 && deadline <= d.end {
		d.add(`<path d="M%.1f %gV%g" stroke="%s" stroke-dasharray="4 3"/>`, d.x(deadline), rowsTop, rowsBottom, ink)
		d.text(d.x(deadline), rowsTop-3, `text-anchor="middle"`, "deadline")
	}
	d.text(d.left, bytesTop-36, `font-weight="bold"`, "Cumulative bytes written")
	d.timeAxis(bytesTop, bytesTop+bytesHeight)
	d.bytesWritten(bytesTop, t.Tables())
	d.add(`</svg>`)
	return d.svg.Bytes()
}

type drawing struct {
	svg  bytes.Buffer
	left float64 // where time 0 is drawn
	end  float64 // the time at the right edge
}

func (d *drawing) x(seconds float64) float64 { return d.left + plotWidth*seconds/d.end }

func (d *drawing) add(format string, args ...any) { fmt.Fprintf(&d.svg, format+"\n", args...) }

func (d *drawing) text(x, y float64, attributes, text string) {
	d.add(`<text x="%.1f" y="%.1f" fill="%s" %s>%s</text>`, x, y, ink, attributes, html.EscapeString(text))
}

func (d *drawing) key(y float64, entries []phase) {
	x := d.left
	for _, entry := range entries {
		d.add(`<rect x="%g" y="%g" width="10" height="10" fill="%s"/>`, x, y-9, entry.colour)
		d.text(x+14, y, "", entry.name)
		x += 24 + charWidth*float64(len(entry.name))
	}
}

func (d *drawing) timeAxis(top, bottom float64) {
	for _, at := range ticks(d.end, 10) {
		d.add(`<path d="M%.1f %gV%g" stroke="#e6e8eb"/>`, d.x(at), top, bottom)
		d.text(d.x(at), bottom+16, `text-anchor="middle"`, fmt.Sprintf("%.6g s", at))
	}
}

// ticks returns up to most+1 round values from 0 to end.
func ticks(end, most float64) []float64 {
	step := math.Pow(10, math.Floor(math.Log10(end/most)))
	for _, factor := range []float64{2, 2.5, 2} {
		if end/step > most {
			step *= factor
		}
	}
	var values []float64
	for i := 0.0; i*step <= end*1.0001; i++ {
		values = append(values, i*step)
	}
	return values
}

func (d *drawing) row(top float64, step plan.Step) {
	const leastWidth = 1.5
	d.text(d.left-8, top+15, `text-anchor="end"`, step.Name)
	for _, s := range spans(step) {
		from := d.x(s.from.Float())
		d.add(
			`<rect x="%.1f" y="%g" width="%.1f" height="14" fill="%s"><title>%s: %s from %v to %v s</title></rect>`,
			from, top+4, max(d.x(s.to.Float())-from, leastWidth), s.colour, html.EscapeString(step.Name), s.name,
			s.from, s.to,
		)
	}
}

func (d *drawing) bytesWritten(top float64, tables []plan.Table) {
	slices.SortStableFunc(tables, func(a, b plan.Table) int { return cmp.Compare(b.BytesWritten, a.BytesWritten) })
	all := plan.Table{Name: "total"}
	for _, table := range tables {
		all.BytesWritten += table.BytesWritten
		all.Operations = append(all.Operations, table.Operations...)
	}
	most := max(float64(all.BytesWritten), 5)
	y := func(bytes float64) float64 { return top + bytesHeight*(1-bytes/most) }
	for _, bytes := range ticks(most, 5) {
		d.add(`<path d="M%g %.1fh%g" stroke="#e6e8eb"/>`, d.left, y(bytes), plotWidth)
		d.text(d.left-8, y(bytes)+4, `text-anchor="end"`, size(int64(bytes)))
	}

	var key []phase
	draw := func(table plan.Table, colour string) {
		key = append(key, phase{name: table.Name, colour: colour})
		writes := slices.DeleteFunc(table.Operations, func(op plan.Operation) bool { return !op.Write })
		slices.SortStableFunc(writes, func(a, b plan.Operation) int { return cmp.Compare(a.To, b.To) })
		path, sum := fmt.Appendf(nil, "M%g %.1f", d.left, y(0)), 0.0
		for _, write := range writes {
			sum += float64(write.Bytes) // a write counts when it commits
			path = fmt.Appendf(path, "H%.1fV%.1f", d.x(write.To.Float()), y(sum))
		}
		d.add(`<path d="%sH%g" fill="none" stroke="%s" stroke-width="2"/>`, path, d.x(d.end), colour)
	}
	draw(all, ink)
	for i, table := range tables[:min(len(tables), len(tableColours))] {
		if table.BytesWritten > 0 {
			draw(table, tableColours[i])
		}
	}
	d.key(top-14, key)
}
