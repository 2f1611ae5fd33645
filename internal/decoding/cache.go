package decoding

// Cache is a map whose values' weights add up to no more than a limit. It makes room by dropping
// entries at random, which no order of requests can defeat. It is not safe for concurrent use.
type Cache[K comparable, V any] struct {
	entries map[K]weighed[V]
	room    int
}

type weighed[V any] struct {
	value  V
	weight int
}

// NewCache returns an empty cache.
func NewCache[K comparable, V any](limit int) *Cache[K, V] {
	return &Cache[K, V]{entries: map[K]weighed[V]{}, room: limit}
}

// Get returns a key's value, or zero.
func (c *Cache[K, V]) Get(key K) V { return c.entries[key].value }

// Put sets a key's value.
func (c *Cache[K, V]) Put(key K, value V, weight int) {
	c.drop(key)
	for other := range c.entries {
		if c.room >= weight {
			break
		}
		c.drop(other)
	}
	c.entries[key], c.room = weighed[V]{value, weight}, c.room-weight
}

func (c *Cache[K, V]) drop(key K) {
	c.room += c.entries[key].weight
	delete(c.entries, key)
}
