package decoding

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCacheStaysWithinItsLimit(t *testing.T) {
	cache := NewCache[int, int](100)
	for i := 1; i < 1000; i++ {
		cache.Put(i/2, i, 10)
		assert.Equal(t, i, cache.Get(i/2))
	}
	assert.Len(t, cache.entries, 10)
}
