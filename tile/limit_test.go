package tile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/aggregator"
	"github.com/sawtile/sawtile/window"
)

func TestAFullSeriesRefusesNewTilesUntilSomeExpire(t *testing.T) {
	row, err := aggregator.NewRow(nil, []aggregator.Spec{{Op: "count"}})
	require.NoError(t, err)
	ladder, err := window.NewLadder(1)
	require.NoError(t, err)
	w, err := ladder.Window(100, 0)
	require.NoError(t, err)
	layout, err := NewLayout(row, ladder, []Feature{{Window: w}})
	require.NoError(t, err)
	layout.maxTiles = 16

	s := layout.NewSeries()
	for time := range int64(16) {
		require.NoError(t, s.Add(time, nil, time))
	}
	assert.ErrorIs(t, s.Add(16, nil, 16), ErrFull)
	assert.ErrorIs(t, s.Merge(Tile{Start: 16, End: 17, Latest: 16, State: row.NewState()}), ErrFull)
	assert.NoError(t, s.Add(15, nil, 16), "a tile that exists takes more events")
	assert.NoError(t, s.Add(104, nil, 104))
	assert.Equal(t, 13, s.Len())
}
