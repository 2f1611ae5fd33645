package kvstore_test

import (
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/kvstore"
	"github.com/sawtile/sawtile/kvstore/storetest"
)

func TestMemoryConforms(t *testing.T) {
	var now time.Time
	storetest.Run(t, storetest.Harness{
		Open:    func(*testing.T) kvstore.Store { return kvstore.NewMemory(func() time.Time { return now }) },
		Advance: func(d time.Duration) { now = now.Add(d) },
	})
}

func TestMemoryFreesExpiredRows(t *testing.T) {
	heapBytes := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	now := time.Unix(0, 0)
	store := kvstore.NewMemory(func() time.Time { return now })
	put := func(key string, ttl time.Duration) {
		cells := []kvstore.Cell{{Name: "a", Value: []byte("1")}}
		require.NoError(t, store.Apply(t.Context(), []kvstore.Mutation{{Key: key, Puts: cells, TTL: ttl}})[0])
	}
	put("kept", kvstore.Forever)
	empty := heapBytes()
	for i := range 50_000 {
		put(strconv.Itoa(i), time.Hour)
	}
	full := heapBytes()

	now = now.AddDate(1000, 0, 0)
	require.Len(t, store.Read(t.Context(), []string{"kept"})[0].Cells, 1)
	require.Less(t, heapBytes()-empty, (full-empty)/100)
	runtime.KeepAlive(store)
}
