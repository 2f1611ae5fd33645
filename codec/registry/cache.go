package registry

import (
	"sync"
	"time"

	"github.com/sawtile/sawtile/internal/decoding"
)

const (
	cachedBytes = 32 << 20
	entryBytes  = 1 << 10 // charged to each schema, so that small ones are bounded too
	maxRefusals = 4096
	// refusalLife is short: an id that is unknown now may be the next to be given out.
	refusalLife = 5 * time.Second
)

// cache keeps refusals apart, so that a flood of garbage drops no schema.
type cache struct {
	mu       sync.Mutex
	schemas  *decoding.Cache[int32, *Schema]
	refusals *decoding.Cache[int32, refusal]
}

type refusal struct {
	err   error
	until time.Time
}

func newCache() *cache {
	return &cache{schemas: decoding.NewCache[int32, *Schema](cachedBytes), refusals: decoding.NewCache[int32, refusal](maxRefusals)}
}

// get returns nothing at all for an id that must be asked for.
func (c *cache) get(id int32) (*Schema, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	schema := c.schemas.Get(id)
	if r := c.refusals.Get(id); schema == nil && time.Now().Before(r.until) {
		return nil, r.err
	}
	return schema, nil
}

func (c *cache) put(schema *Schema) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.schemas.Put(schema.ID, schema, entryBytes+schema.size())
}

func (c *cache) refuse(id int32, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refusals.Put(id, refusal{err, time.Now().Add(refusalLife)}, 1)
}
