package storetest

import (
	"errors"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/kvstore"
)

const (
	short = 50 * time.Millisecond
	// patience is how long past its time a row may take to expire.
	patience = 30 * time.Second
)

// now follows the store's clock.
func (s *suite) now() time.Time {
	if s.advance == nil {
		return time.Now()
	}
	return time.Time{}.Add(s.elapsed)
}

func (s *suite) wait(d time.Duration) {
	if s.advance == nil {
		time.Sleep(d)
		return
	}
	s.advance(d)
	s.elapsed += d
}

func (s *suite) awaitExpiry(key string) {
	s.t.Helper()
	deadline := s.now().Add(patience)
	for pause := time.Millisecond; len(s.read(key)[0].Cells) > 0; pause += pause / 4 {
		require.True(s.t, s.now().Before(deadline), "row %q must expire", key)
		s.wait(pause)
	}
}

// outlive returns once every row given this time to live so far has expired.
func (s *suite) outlive(ttl time.Duration) {
	s.t.Helper()
	s.apply(put("canary", ttl+short, "a", "1"))
	s.awaitExpiry("canary")
}

func (s *suite) expiredRowIsAbsent() {
	large, start := noise(6, 2000), s.now()
	for _, key := range []string{"timed", "guarded", "rewritten", "touched"} {
		s.apply(put(key, short, "a", "1", "large", large))
	}
	s.awaitExpiry("timed")
	require.GreaterOrEqual(s.t, s.now().Sub(start), short, "a row must live at least its TTL")
	s.outlive(0)

	stale := kvstore.Mutation{Key: "guarded", Guards: cells("a", "1"), Puts: cells("b", "2"), TTL: long}
	require.ErrorIs(s.t, s.try(stale)[0], kvstore.ErrConflict, "an expired cell must fail a guard")
	s.apply(
		kvstore.Mutation{Key: "guarded", Guards: cells("a", "", "large", ""), Puts: cells("b", "2"), TTL: long},
		put("rewritten", kvstore.Forever, "b", "2"),
		kvstore.Mutation{Key: "touched", TTL: long},
	)
	s.expect("guarded", "b", "2")
	s.expect("rewritten", "b", "2")
	s.expect("touched")
}

func (s *suite) expiryNeverMovesEarlier() {
	lives := map[string]time.Duration{"long": long, "longest": kvstore.Forever - 1, "forever": kvstore.Forever}
	for key, ttl := range lives {
		s.apply(put(key, ttl, "a", "1", "b", "2"))
		s.apply(put(key, short, "c", "3"))
		s.apply(kvstore.Mutation{Key: key, Deletes: []string{"a"}})
		// Replacing every cell at once does not end the row.
		s.apply(kvstore.Mutation{Key: key, Puts: cells("d", "4"), Deletes: []string{"b", "c"}, TTL: time.Nanosecond})
	}
	s.outlive(short)
	for key := range lives {
		s.expect(key, "d", "4")
	}
}

// whileAlive makes a short-lived row and calls change, which reports whether it
// came in time. If not, it starts over with a longer life.
func (s *suite) whileAlive(name string, change func(key string) bool) (key string, ttl time.Duration) {
	s.t.Helper()
	for ttl = short; ; ttl *= 2 {
		require.Less(s.t, ttl, patience, "row %q never lived long enough to be changed", name)
		key = name + strconv.Itoa(int(ttl.Milliseconds()))
		s.apply(put(key, ttl, "old", "1", "spare", "2"))
		if change(key) {
			return key, ttl
		}
	}
}

// changeWhileAlive applies the mutation to a row that was about to expire.
func (s *suite) changeWhileAlive(mutation kvstore.Mutation) (key string, ttl time.Duration) {
	s.t.Helper()
	return s.whileAlive(mutation.Key, func(key string) bool {
		mutation.Key, mutation.Guards = key, cells("old", "1")
		err := s.try(mutation)[0]
		if !errors.Is(err, kvstore.ErrConflict) {
			require.NoError(s.t, err)
		}
		return err == nil
	})
}

func (s *suite) expiryMovesLater() {
	written, first := s.changeWhileAlive(put("written", long, "new", "3"))
	touched, second := s.changeWhileAlive(kvstore.Mutation{Key: "touched", TTL: long})
	forever, third := s.changeWhileAlive(kvstore.Mutation{Key: "forever", TTL: kvstore.Forever})
	s.outlive(max(first, second, third))
	s.expect(written, "old", "1", "spare", "2", "new", "3")
	s.expect(touched, "old", "1", "spare", "2")
	s.expect(forever, "old", "1", "spare", "2")
}

// expiryStaysPut covers the ways in which a row could wrongly live on.
func (s *suite) expiryStaysPut() {
	trimmed, _ := s.changeWhileAlive(kvstore.Mutation{Key: "trimmed", Deletes: []string{"spare"}})
	refused, _ := s.whileAlive("refused", func(key string) bool {
		err := s.try(kvstore.Mutation{Key: key, Guards: cells("old", "wrong"), TTL: kvstore.Forever})[0]
		require.ErrorIs(s.t, err, kvstore.ErrConflict)
		return true
	})
	s.apply(put("emptied", kvstore.Forever, "a", "1"))
	s.apply(kvstore.Mutation{Key: "emptied", Deletes: []string{"a"}}, kvstore.Mutation{Key: "unborn", TTL: kvstore.Forever})
	s.apply(put("emptied", short, "a", "1"), put("unborn", short, "a", "1"), put("instant", time.Nanosecond, "a", "1"))
	for _, key := range []string{trimmed, refused, "emptied", "unborn", "instant"} {
		s.awaitExpiry(key)
	}
}
