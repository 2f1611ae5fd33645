package durable

import (
	"cmp"
	"errors"

	"github.com/sawtile/sawtile/internal/stored"
)

// mostAttempts is how often one flush merges a key with what other writers have made of it.
const mostAttempts = 32

var errOverwritten = errors.New("another writer has changed the key")

// resolve reads the rows whose guards failed, without the lock. It returns the slots whose write
// had landed at an earlier attempt, and those that have taken on another writer's state.
func (f *flush) resolve(conflicts []*slot) (landed, again []*slot) {
	if conflicts == nil {
		return nil, nil
	}
	loads, now := make([]loading, len(conflicts)), f.Now()
	for i, s := range conflicts {
		loads[i].entry = s.entry
	}
	f.unlocked(func() {
		f.fetch(f.ctx, loads, need{})
		for i, s := range conflicts {
			if l := &loads[i]; l.err == nil {
				l.err = f.catalog.Retrying(f.ctx, func() error { return f.decode(l, need{lane: cmp.Or(s.lane, f.Default), now: now}) })
			}
		}
	})
	for i, s := range conflicts {
		l := &loads[i]
		cells := stored.Find(l.lanes, s.state.Lane)
		switch {
		case s.isOrphan:
		case !l.read:
			f.leave(s, l.err)
		case cells.Stamp() == s.pending.stamp:
			landed = append(landed, s)
		case l.err != nil && len(s.log) > 0:
			f.leave(s, l.err)
		default:
			if cells.Includes(s.pending.stamp) {
				f.confirm(s)
			}
			if f.rebase(s, l, now); s.isOrphan || s.clean() {
				break
			}
			if s.attempts++; s.attempts < mostAttempts {
				again = append(again, s)
			} else {
				f.leave(s, errOverwritten)
			}
		}
	}
	return landed, again
}

// rebase replaces a slot's state with the stored one. Unsaved events with positions go back to
// their lanes, and those without are added again.
func (f *flush) rebase(s *slot, l *loading, now int64) {
	s.pending = nil
	for _, c := range s.touches {
		if lane := f.lanes[c.lane]; lane != nil {
			f.rewound = cmp.Or(f.rewound, f.rewind(lane, f.catalog.KeyError(s.entry.row, cmp.Or(l.err, errOverwritten))))
		}
	}
	if s.touches = nil; s.isOrphan {
		return
	}
	if l.err != nil {
		f.drop(s)
		return
	}
	if s.setState(l.own, now); s.lane != nil {
		s.lane.noteRival(now)
	}
	s.entry.view = nil
	for _, e := range s.log {
		f.fail(f.Table.apply(f.Default, s, e))
	}
	if len(s.log) == 0 {
		s.saved = s.changes
	}
	if s.state.Rollup != nil {
		f.arm(alarmsOf(f.keyOf(s.entry), s.state))
	}
}
