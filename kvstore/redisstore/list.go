package redisstore

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

const scanCount = 1000

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)

// List implements [kvstore.Lister]. It scans every key of every primary, and can
// miss a row whose slot moves between Cluster nodes meanwhile.
func (s *Store) List(ctx context.Context, prefix string, each func(key string) error) error {
	nodes, err := s.primaries(ctx)
	if err != nil {
		return fmt.Errorf("redisstore: list: %w", err)
	}
	pattern := globEscaper.Replace(prefix) + "*"
	for _, node := range nodes {
		keys := node.ScanType(ctx, 0, pattern, scanCount, "hash").Iterator()
		for key := range keys.Vals(ctx) {
			if err := each(key); err != nil {
				return err
			}
		}
		if err := keys.Err(); err != nil {
			return fmt.Errorf("redisstore: list: %w", err)
		}
	}
	return nil
}

func (s *Store) primaries(ctx context.Context) ([]redis.Cmdable, error) {
	type visitor = func(context.Context, *redis.Client) error
	var forEach func(context.Context, visitor) error
	switch client := s.client.(type) {
	case interface {
		ForEachMaster(context.Context, visitor) error
	}:
		forEach = client.ForEachMaster
	case *redis.Ring:
		forEach = client.ForEachShard
	default:
		return []redis.Cmdable{client}, nil
	}
	var mu sync.Mutex
	var nodes []redis.Cmdable
	err := forEach(ctx, func(_ context.Context, node *redis.Client) error {
		mu.Lock()
		defer mu.Unlock()
		nodes = append(nodes, node)
		return nil
	})
	return nodes, err
}
