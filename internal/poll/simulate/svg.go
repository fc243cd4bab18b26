package simulate

import (
	_ "embed"
	"html/template"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/syncline/syncline/internal/config"
)

//go:embed curves.svg
var chartText string

var chart = template.Must(template.New("").Parse(chartText))

// The colours stay apart for colour-blind readers.
var colours = map[config.Policy]string{config.PolicyAdaptive: "#0072b2", config.PolicySlots: "#d55e00", config.PolicyFixed: "#666666"}

// mark is a labelled place on the chart.
type mark struct {
	X, Y  int
	Label string
}

type line struct {
	Legend mark
	Colour string
	Marks  []mark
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
	page := struct {
		Title          string
		Lags, Requests []mark
		Lines          []line
	}{Title: title}
	for _, lag := range []float64{0.01, 0.1, 0.3, 1, 3, 10, 30, 60, 180, 600, 1800, 3600, 3 * 3600, 12 * 3600, 48 * 3600} {
		if x.shows(lag) {
			page.Lags = append(page.Lags, mark{X: x.pixel(lag), Label: config.Duration(lag * float64(time.Second)).String()})
		}
	}
	for _, requests := range []float64{0.01, 0.03, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 300, 1000} {
		if y.shows(requests) {
			page.Requests = append(page.Requests, mark{Y: y.pixel(requests), Label: strconv.FormatFloat(requests, 'f', -1, 64)})
		}
	}
	for i, curve := range curves {
		drawn := line{Legend: mark{X: 70 + 110*i, Label: string(curve.Policy)}, Colour: colours[curve.Policy]}
		for _, p := range curve.Points {
			drawn.Marks = append(drawn.Marks, mark{x.pixel(max(p.MeanLag, least)), y.pixel(max(p.RequestsPerReading(), least)), p.Setting})
		}
		page.Lines = append(page.Lines, drawn)
	}
	return chart.Execute(w, page)
}
