package tile_test

import (
	"fmt"

	"github.com/sawtile/sawtile/aggregator"
	"github.com/sawtile/sawtile/tile"
	"github.com/sawtile/sawtile/window"
)

func ExampleRollup() {
	row, _ := aggregator.NewRow(nil, []aggregator.Spec{{Op: "count"}})
	seconds, _ := window.NewPeriod(window.Second, window.Second, nil)
	layout, _ := tile.NewRollupLayout(row, []tile.Cadence{{Period: seconds, Idle: window.Minute}}, window.Hour)
	emitter := tile.Emitter{Emit: func(e tile.Emission) {
		count, _ := e.State.Result(0, e.End)
		fmt.Printf("%d to %d, revision %d: %s\n", e.Start, e.End, e.Revision, count)
	}}

	rollup, watermark := layout.NewRollup(), int64(0)
	for _, time := range []int64{100, 1200, 300} {
		if err := rollup.Add(time, nil, watermark); err != nil {
			fmt.Println(err)
		}
		watermark = max(watermark, time)
		rollup.Emit(watermark, 0, &emitter)
	}
	rollup.Emit(watermark, window.Minute, &emitter) // the key has fallen silent
	// Output:
	// 0 to 1000, revision 0: 1
	// 0 to 1000, revision 1: 2
	// 1000 to 2000, revision 0: 1
}
