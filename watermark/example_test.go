package watermark_test

import (
	"fmt"
	"time"

	"github.com/sawtile/sawtile/watermark"
)

func Example() {
	clocks := watermark.Clocks[string]{Policy: watermark.Policy{Lag: 5 * time.Second}}
	now := time.Date(2025, 3, 10, 10, 0, 0, 0, time.UTC)
	for _, ahead := range []time.Duration{0, -5 * time.Second, -6 * time.Second, 2 * time.Hour} {
		fmt.Println(ahead, clocks.Observe("sensor 7", now.Add(ahead).UnixMilli(), now.UnixMilli()))
	}
	// Output:
	// 0s on time
	// -5s on time
	// -6s late
	// 2h0m0s future
}

// A clock is one word, to be kept beside a key's own state.
func ExamplePolicy_Judge() {
	policy := watermark.Policy{DropLate: true}
	var clock watermark.Clock
	for _, t := range []int64{2000, 1000} {
		verdict := policy.Judge(clock, t, 3000)
		if verdict.Taken() {
			clock.Advance(t)
		}
		fmt.Println(verdict, clock.Time())
	}
	// Output:
	// on time 2000
	// too late 2000
}
