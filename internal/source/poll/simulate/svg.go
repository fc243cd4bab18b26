package simulate

import (
	"bytes"
	"fmt"
	"html"
	"io"
	"math"
	"time"

	"github.com/syncline/syncline/internal/config"
)

// The colours stay apart for colour-blind readers.
var colours = map[config.Policy]string{
	config.PolicyAdaptive: "#0072b2",
	config.PolicySlots:    "#d55e00",
	config.PolicyFixed:    "#666666",
}

// axis maps values to pixels on a logarithmic scale.
type axis struct {
	low, high  float64
	start, end int
}

func (a *axis) include(value float64) {
	const margin = 1.4
	a.low, a.high = min(a.low, value/margin), max(a.high, value*margin)
}

func (a *axis) pixel(value float64) int {
	return a.start + int(float64(a.end-a.start)*math.Log(value/a.low)/math.Log(a.high/a.low))
}

func (a *axis) shows(value float64) bool { return a.low <= value && value <= a.high }

// WriteSVG draws requests a reading against mean lag, with a line for each curve.
func WriteSVG(w io.Writer, title string, curves []Curve) error {
	const least = 0.01 // A logarithmic axis has no zero.
	x, y := axis{math.Inf(1), 0, 70, 700}, axis{math.Inf(1), 0, 420, 60}
	for _, curve := range curves {
		for _, p := range curve.Points {
			x.include(max(p.MeanLag, least))
			y.include(max(p.RequestsPerReading(), least))
		}
	}
	var svg bytes.Buffer
	fmt.Fprintf(&svg, frame, html.EscapeString(title))
	for _, lag := range []float64{0.01, 0.1, 0.3, 1, 3, 10, 30, 60, 180, 600, 1800, 3600, 3 * 3600, 12 * 3600, 48 * 3600} {
		if x.shows(lag) {
			fmt.Fprintf(&svg, lagTick, x.pixel(lag), config.Duration(lag*float64(time.Second)))
		}
	}
	for _, requests := range []float64{0.01, 0.03, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 300, 1000} {
		if y.shows(requests) {
			fmt.Fprintf(&svg, requestTick, y.pixel(requests), requests)
		}
	}
	for i, curve := range curves {
		var points, marks []byte
		for _, p := range curve.Points {
			px, py := x.pixel(max(p.MeanLag, least)), y.pixel(max(p.RequestsPerReading(), least))
			points, marks = fmt.Appendf(
				points, "%d,%d ", px, py,
			), fmt.Appendf(
				marks, mark, px, py, html.EscapeString(p.Setting),
			)
		}
		fmt.Fprintf(&svg, line, colours[curve.Policy], 70+110*i, curve.Policy, points, marks)
	}
	svg.WriteString("</svg>\n")
	_, err := svg.WriteTo(w)
	return err
}

// The chart's parts are format strings: a template package would keep every
// method in the binary alive, and so add megabytes to a node's memory.
const (
	frame = `<svg xmlns="http://www.w3.org/2000/svg" width="760" height="480" viewBox="0 0 760 480" role="img" font-family="sans-serif" font-size="12">
<title>Requests against lag: %[1]s</title>
<rect width="760" height="480" fill="white"/>
<text x="70" y="24" font-size="15" font-weight="bold">Requests against lag: %[1]s</text>
<rect x="70" y="60" width="630" height="360" fill="none" stroke="#999"/>
<text x="385" y="464" text-anchor="middle">Mean lag (lower is fresher)</text>
<text transform="translate(20 240) rotate(-90)" text-anchor="middle">Requests a reading</text>
`
	lagTick     = `<path d="M%[1]d 60V420" stroke="#e5e5e5"/><text x="%[1]d" y="438" text-anchor="middle">%[2]s</text>` + "\n"
	requestTick = `<path d="M70 %[1]dH700" stroke="#e5e5e5"/><text x="62" y="%[1]d" dy="4" text-anchor="end">%[2]g</text>` + "\n"
	line        = `<g fill="%[1]s"><circle cx="%[2]d" cy="44" r="4"/><text x="%[2]d" dx="9" y="48" font-weight="bold">%[3]s</text>
<polyline points="%[4]s" fill="none" stroke="%[1]s" stroke-width="2"/>
%[5]s</g>
`
	mark = `<circle cx="%[1]d" cy="%[2]d" r="4"/><text x="%[1]d" y="%[2]d" dx="7" dy="-6" font-size="10">%[3]s</text>` + "\n"
)
