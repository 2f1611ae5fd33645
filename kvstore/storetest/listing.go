package storetest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/kvstore"
)

func (s *suite) lister() kvstore.Lister {
	lister, ok := s.store.(kvstore.Lister)
	if !ok {
		s.t.Skip("the store is not a kvstore.Lister")
	}
	return lister
}

func (s *suite) createRows(keys []string) {
	s.t.Helper()
	mutations := make([]kvstore.Mutation, len(keys))
	for i, key := range keys {
		mutations[i] = put(key, long, "a", "1")
	}
	s.apply(mutations...)
}

// expectListed requires that a listing gives just those of the live keys that
// have the prefix. It calls visit, unless nil, from within the listing.
func (s *suite) expectListed(prefix string, live []string, visit func(key string) error) {
	s.t.Helper()
	want, got := map[string]bool{}, map[string]bool{}
	for _, key := range live {
		if strings.HasPrefix(key, prefix) {
			want[brief(key)] = true
		}
	}
	var inside atomic.Bool
	require.NoError(s.t, s.lister().List(s.ctx, prefix, func(key string) error {
		if inside.Swap(true) {
			return errors.New("List called its function concurrently")
		}
		defer inside.Store(false)
		got[brief(key)] = true
		if visit == nil {
			return nil
		}
		return visit(key)
	}))
	require.Equal(s.t, want, got, "the keys with prefix %s", brief(prefix))
}

func (s *suite) listByPrefix() {
	longest := noise(7, kvstore.MaxKeyBytes)
	keys := slices.Clone(awkward)
	for _, size := range []int{255, 256, 257, 4000, kvstore.MaxKeyBytes - 1} {
		keys = append(keys, longest[:size], longest[:size]+"\xff")
	}
	s.createRows(keys)
	for _, prefix := range append([]string{"", "no such key", longest[:100], longest[:300]}, keys...) {
		s.expectListed(prefix, keys, nil)
	}
}

func (s *suite) listLiveRowsOnly() {
	s.apply(put("live", long, "a", "1"), put("expired", short, "a", "1"), put("emptied", long, "a", "1"))
	s.try(
		kvstore.Mutation{Key: "emptied", Deletes: []string{"a"}},
		kvstore.Mutation{Key: "touched", TTL: long},
		kvstore.Mutation{Key: "refused", Guards: cells("a", "1"), Puts: cells("a", "2"), TTL: long},
	)
	s.outlive(short)
	s.expectListed("", []string{"live"}, nil)
}

// listWhileWriting lists more rows than fit a page, and deletes some as it goes.
func (s *suite) listWhileWriting() {
	keys := numberedKeys("row", 4000)
	s.createRows(keys)
	s.expectListed("row", keys, func(key string) error {
		if !strings.HasSuffix(key, "00") {
			return nil
		}
		err := s.store.Apply(s.ctx, []kvstore.Mutation{{Key: key, Deletes: []string{"a"}}})[0]
		return errors.Join(err, s.store.Read(s.ctx, []string{key})[0].Err)
	})
}

func (s *suite) listStops() {
	s.createRows(numberedKeys("row", 50))
	stop := errors.New("stop")
	var calls atomic.Int32
	err := s.lister().List(s.ctx, "", func(string) error {
		calls.Add(1)
		return stop
	})
	require.ErrorIs(s.t, err, stop)
	require.EqualValues(s.t, 1, calls.Load(), "the first error must end the listing")

	ctx, cancel := context.WithCancel(s.ctx)
	cancel()
	require.ErrorIs(s.t, s.lister().List(ctx, "", func(string) error { return nil }), context.Canceled)
}
