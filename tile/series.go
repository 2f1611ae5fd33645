package tile

import (
	"fmt"
	"iter"
	"math"

	"github.com/sawtile/sawtile/aggregator"
	"github.com/sawtile/sawtile/event"
)

// ErrFull means that an event needs a new tile in a series that has [MaxTiles].
var ErrFull = fmt.Errorf("the key holds the limit of %d tiles; use larger hops or shorter windows", MaxTiles)

// never is the horizon of a new series, and the time of an event that does not exist.
const never int64 = math.MinInt64

// Series holds one key's tiles. Make one with [Layout.NewSeries]. It is not safe for concurrent
// use, and must not be copied once it has tiles, other than to move it.
type Series struct {
	layout  *Layout
	tiles   aggregator.States
	horizon int64
	// missing is the time of the latest event that no tile holds.
	missing int64
	// compactAt is the number of tiles at which coarsening next catches up with the horizon.
	compactAt int
}

// NewSeries returns a series with no tiles.
func (l *Layout) NewSeries() Series {
	return Series{layout: l, tiles: l.row.NewStates(), horizon: never, missing: never, compactAt: 1}
}

// header is a tile's tag: its latest event time and its level, from which its start follows.
type header int64

const (
	levelBits     = 8
	lifetimeLevel = 1<<levelBits - 1
)

func newHeader(latest int64, level int) header { return header(latest<<levelBits | int64(level)) }

func (h header) latest() int64 { return int64(h) >> levelBits }

func (h header) level() int { return int(h & lifetimeLevel) }

func (s *Series) header(i int) header { return header(s.tiles.At(i).Tag()) }

// span returns the time that a tile covers.
func (l *Layout) span(h header) (start, end int64) {
	if h.level() == lifetimeLevel {
		return never, l.hops[0].Floor(h.latest()) + int64(l.hops[0])
	}
	hop := l.hops[h.level()]
	start = hop.Floor(h.latest())
	return start, start + int64(hop)
}

func (l *Layout) covers(h header, time int64) bool {
	start, end := l.span(h)
	return start <= time && time < end
}

// search returns the first of the tiles before end that holds an event at or after time.
func (s *Series) search(time int64, end int) int {
	if end == 0 || s.header(end-1).latest() < time {
		return end
	}
	// Doubling back from the end touches only tiles that are about to be used anyway.
	low, high := 0, end-1
	for step := 1; high-step >= 0; step *= 2 {
		if s.header(high-step).latest() < time {
			low = high - step + 1
			break
		}
		high -= step
	}
	for low < high {
		if middle := (low + high) / 2; s.header(middle).latest() < time {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// locate returns the tile that covers time, or else the position for a new one.
func (s *Series) locate(time int64) (i int, found bool) {
	i = s.search(time, s.tiles.Len())
	if i < s.tiles.Len() && s.layout.covers(s.header(i), time) {
		return i, true
	}
	if i > 0 && s.layout.covers(s.header(i-1), time) {
		return i - 1, true
	}
	return i, false
}

// Add puts an event into the tile that covers its time, and moves the horizon forward to the
// one given. On an error no answer changes.
func (s *Series) Add(time int64, row event.Row, horizon int64) error {
	i, found := s.locate(time)
	if !found {
		if err := s.layout.row.Check(time, row); err != nil {
			return err
		}
		if s.tiles.Len() >= s.compactAt {
			if !s.canMakeRoom(horizon) {
				return ErrFull
			}
			s.Advance(horizon)
			i, found = s.locate(time)
		}
	}
	if !found {
		s.tiles.Insert(i).SetTag(int64(newHeader(time, 0)))
	}
	tile := s.tiles.At(i)
	if err := tile.Add(time, row); err != nil {
		return err
	}
	h := s.header(i)
	tile.SetTag(int64(newHeader(max(h.latest(), time), h.level())))
	s.moveHorizon(horizon)
	return nil
}

func (s *Series) moveHorizon(horizon int64) {
	if horizon >= event.MinTime {
		s.horizon = max(s.horizon, min(horizon, event.MaxTime))
	}
}

// Miss notes an event that was left out as beyond every window's reach, so that a read far
// enough in the past to cover it does not claim to be exact.
func (s *Series) Miss(time int64) { s.missing = max(s.missing, time) }

// Len returns the number of tiles.
func (s *Series) Len() int { return s.tiles.Len() }

// Tile describes one tile of a series.
type Tile struct {
	// Start is included and End is not. The lifetime tile starts at [math.MinInt64].
	Start, End int64
	// Latest is the time of the tile's latest event.
	Latest int64
	// Complete is set once the horizon has reached End. Only a late event can then change the tile.
	Complete bool
	// State is valid until the series next changes.
	State aggregator.State
}

// Tiles returns the tiles, oldest first. The series must not change meanwhile.
func (s *Series) Tiles() iter.Seq[Tile] {
	return func(yield func(Tile) bool) {
		for i := range s.tiles.Len() {
			start, end := s.layout.span(s.header(i))
			if !yield(Tile{start, end, s.header(i).latest(), end <= s.horizon, s.tiles.At(i)}) {
				return
			}
		}
	}
}
