package loadresponse

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"time"
)

const hoursADay = 24

type reading struct {
	Meter string    `json:"meter"`
	Time  time.Time `json:"time"`
	KW    float64   `json:"kw"`
}

// Forecast is a service: it reads lines of readings, and prints one record with
// the total load to expect in each hour of the day.
func Forecast(in io.Reader, out io.Writer) error {
	byMeter := map[string][]reading{}
	for lines := json.NewDecoder(in); ; {
		var line struct {
			From string  `json:"from"`
			Data reading `json:"data"`
		}
		if err := lines.Decode(&line); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		// What the load service has just printed is in its table too.
		if line.From != "load" {
			byMeter[line.Data.Meter] = append(byMeter[line.Data.Meter], line.Data)
		}
	}
	if len(byMeter) == 0 {
		return nil
	}

	var forecast struct {
		ID   string `json:"id"`
		Data struct {
			KW [hoursADay]float64 `json:"kw"`
		} `json:"data"`
	}
	forecast.ID = "forecast"
	for _, meter := range slices.Sorted(maps.Keys(byMeter)) {
		for hour, kw := range profile(byMeter[meter]) {
			forecast.Data.KW[hour] += kw
		}
	}
	return json.NewEncoder(out).Encode(forecast)
}

// profile averages a meter's readings in each hour of the day, each day counting
// half as much as the next. Hours without readings are interpolated.
func profile(readings []reading) (kw [hoursADay]float64) {
	newest := slices.MaxFunc(readings, func(a, b reading) int { return a.Time.Compare(b.Time) }).Time
	var sum, weight [hoursADay]float64
	for _, r := range readings {
		const oldest = 30 // days; keeps every weight above zero
		w, hour := math.Exp2(-min(newest.Sub(r.Time).Hours()/hoursADay, oldest)), r.Time.UTC().Hour()
		sum[hour] += w * r.KW
		weight[hour] += w
	}
	nearest := func(hour, step int) (distance, kw float64) {
		for ; weight[hour] == 0; distance++ {
			hour = (hour + step + hoursADay) % hoursADay
		}
		return distance, sum[hour] / weight[hour]
	}
	for hour := range kw {
		back, before := nearest(hour, -1)
		ahead, after := nearest(hour, +1)
		kw[hour] = before + (after-before)*back/max(back+ahead, 1)
	}
	return kw
}
