package window_test

import (
	"fmt"
	"time"

	"github.com/sawtile/sawtile/window"
)

func ExamplePeriod() {
	zone, _ := time.LoadLocation("Europe/Berlin")
	days, _ := window.NewPeriod(window.Day, window.Day, zone)
	day := days.First(time.Date(2024, 10, 26, 12, 0, 0, 0, zone).UnixMilli())
	for range 2 {
		fmt.Println(time.UnixMilli(day.Start).In(zone), window.Duration(day.End-day.Start))
		day = days.Next(day)
	}
	// Output:
	// 2024-10-26 00:00:00 +0200 CEST 1d
	// 2024-10-27 00:00:00 +0200 CEST 25h
}
