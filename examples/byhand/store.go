package main

import (
	"fmt"

	"github.com/sawtile/sawtile/tile"
)

// store stands in for a database: it holds only bytes and numbers. A real one must apply each
// save atomically.
type store map[string]*record

type record struct {
	// tiles holds a frame for each tile, by the tile's start.
	tiles    map[int64][]byte
	clock    int64
	progress tile.Progress
}

// save stores what has changed in a loaded card, and returns how many tiles that took.
func (s *service) save(key string) (written, deleted int) {
	c, r := s.cards[key], s.store[key]
	if r == nil {
		r = &record{tiles: map[int64][]byte{}}
		s.store[key] = r
	}
	// Deletes come first: a merged tile may start where one of its parts did.
	for _, start := range c.series.Removed() {
		delete(r.tiles, start)
		deleted++
	}
	for t := range c.series.Tiles() {
		if t.Changed {
			r.tiles[t.Start] = s.codec.Append(nil, t)
			written++
		}
	}
	r.clock, r.progress = c.clock.Time(), c.series.Progress()
	c.series.MarkSaved()
	return written, deleted
}

// load returns a card from memory, or else from the store. One that fails to load is not kept,
// since a save would then overwrite good tiles.
func (s *service) load(key string) (*card, error) {
	if c := s.cards[key]; c != nil {
		return c, nil
	}
	c := &card{series: s.layout.NewSeries()}
	if r := s.store[key]; r != nil {
		for _, frame := range r.tiles {
			if err := s.codec.Decode(frame, &c.series); err != nil {
				return nil, fmt.Errorf("card %s: %w", key, err)
			}
		}
		c.clock.Advance(r.clock)
		c.series.Resume(r.progress)
		c.series.MarkSaved()
	}
	s.cards[key] = c
	return c, nil
}
