package main

import (
	"encoding/xml"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// underFlinksRule returns the share of readings whose window's end the watermark has not reached.
func underFlinksRule(readings []reading, perKey bool) float64 {
	clocks, counted := map[int64]int64{}, 0.0
	for _, r := range readings {
		if !perKey {
			r.Sensor = 0
		}
		at := r.TS.UnixMilli()
		if end := (at/30_000 + 1) * 30_000; clocks[r.Sensor]-1000 < end {
			counted++
		}
		clocks[r.Sensor] = max(clocks[r.Sensor], at)
	}
	return counted / float64(len(readings))
}

func TestTheComparison(t *testing.T) {
	const length = 4 * time.Minute
	results, err := compare(t.Context(), length)
	require.NoError(t, err)
	for i, s := range scenarios {
		readings, one, perKey, revised := s.generate(length), results[i][0], results[i][1], results[i][2]
		assert.Equal(t, 1.0, revised.counted, s.name)
		assert.Equal(t, underFlinksRule(readings, false), one.counted, s.name)
		assert.Equal(t, underFlinksRule(readings, true), perKey.counted, s.name)
		assert.Less(t, one.counted, perKey.counted, s.name)
		assert.Less(t, one.closing, perKey.closing, s.name)
		assert.Greater(t, revised.bytesAKey, perKey.bytesAKey, s.name)
	}

	var table strings.Builder
	require.NoError(t, printTable(&table, results))
	assert.Regexp(t, `50% of keys, at random +a clock per key, revisions +100.0%`, table.String())
	var svg struct {
		Rect []struct{} `xml:"rect"`
	}
	require.NoError(t, xml.Unmarshal(chart(results), &svg))
	assert.Len(t, svg.Rect, 1+3+18, "the background, the legend and the bars")
}
