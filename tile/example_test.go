package tile_test

import (
	"fmt"

	"github.com/sawtile/sawtile/aggregator"

	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/tile"
	"github.com/sawtile/sawtile/window"
)

func Example() {
	row, _ := aggregator.NewRow(event.Schema{{Name: "cents", Type: event.Int}}, []aggregator.Spec{{Op: "sum", Inputs: []string{"cents"}}})
	var ladder window.Ladder
	hour, _ := ladder.Window(window.Hour, 0)
	day, _ := ladder.Window(window.Day, 0)
	layout, _ := tile.NewLayout(row, ladder, []tile.Feature{{Window: hour}, {Window: day}})

	const minute = int64(window.Minute)
	series := layout.NewSeries()
	for _, time := range []int64{0, 20 * minute, 40 * minute, 170 * minute} {
		_ = series.Add(time, event.Row{event.IntValue(100)}, time)
	}
	series.Advance(180 * minute)
	for t := range series.Tiles() {
		fmt.Println("a tile from minute", t.Start/minute, "to", t.End/minute)
	}

	var reading tile.Reading
	_ = layout.Read(&reading, 180*minute, &series)
	fmt.Println(reading.Values, reading.Exact)
	// The hour before minute 90 starts inside the coarsened tile.
	_ = layout.Read(&reading, 90*minute, &series)
	fmt.Println(reading.Exact)
	// Output:
	// a tile from minute 0 to 60
	// a tile from minute 170 to 175
	// [100 400] true
	// false
}
