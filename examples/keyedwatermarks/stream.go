package main

import (
	"math/rand/v2"
	"slices"
	"time"
)

// The generated stream.
const (
	sensors  = 100
	interval = 2 * time.Second
	// Every event takes up to jitter to arrive. A delay adds up to maxDelay.
	jitter   = 500 * time.Millisecond
	maxDelay = time.Minute
)

var start = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

type reading struct {
	Sensor  int64
	TS      time.Time
	arrival time.Time
}

// scenario delays a share of the events, each by an amount of its own, or else a share of the
// keys, each by one amount for all its events.
type scenario struct {
	name         string
	events, keys float64
	// aroundMedian takes the keys from the middle of their range, and not at random.
	aroundMedian bool
}

var scenarios = []scenario{
	{name: "5% of events", events: 0.05},
	{name: "50% of events", events: 0.5},
	{name: "20% of keys, around the median", keys: 0.2, aroundMedian: true},
	{name: "50% of keys, around the median", keys: 0.5, aroundMedian: true},
	{name: "20% of keys, at random", keys: 0.2},
	{name: "50% of keys, at random", keys: 0.5},
}

// generate returns the readings of the given length of time, in their order of arrival.
func (s scenario) generate(length time.Duration) (readings []reading) {
	random := rand.New(rand.NewPCG(1, 2))
	upTo := func(most time.Duration) time.Duration { return time.Duration(random.Int64N(int64(most))) }
	ranks, delayed := random.Perm(sensors), int(s.keys*sensors)
	for sensor, rank := range ranks {
		if s.aroundMedian {
			rank = (sensor + sensors - (sensors-delayed)/2) % sensors
		}
		behind := upTo(maxDelay)
		if rank >= delayed {
			behind = 0
		}
		for at := upTo(interval); at < length; at += interval {
			delay := upTo(jitter) + behind
			if random.Float64() < s.events {
				delay += upTo(maxDelay)
			}
			readings = append(readings, reading{int64(sensor), start.Add(at), start.Add(at + delay)})
		}
	}
	slices.SortStableFunc(readings, func(a, b reading) int { return a.arrival.Compare(b.arrival) })
	return readings
}
