package sawtile_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/kvstore"
)

const visitsYAML = `
name: visits
source: {fields: {user: string, ts: timestamp}}
keys: [user]
time: ts
aggregations: [{op: count, windows: [1h]}]
`

type Visit struct {
	User string
	TS   time.Time
}

func orExit[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// A consumer makes three calls: it opens a lane, adds at positions, and flushes to learn what it
// may commit. Here the second run reads the partition from its start again.
func ExampleLane() {
	ctx, store := context.Background(), kvstore.NewMemory(time.Now)
	group := orExit(sawtile.ParseGroup([]byte(visitsYAML)))
	partition := []Visit{{"ada", time.Now()}, {"ada", time.Now()}, {"bo", time.Now()}}

	for _, available := range []int{2, 3} {
		engine := orExit(sawtile.Open(ctx, group, sawtile.Options{Store: store}))
		visits := orExit(sawtile.Bind[Visit](engine))

		lane := orExit(engine.OpenLane(ctx, "visits/0"))
		for offset, visit := range partition[:available] {
			fmt.Println(offset, orExit(visits.AddAt(ctx, lane, sawtile.Offset(int64(offset)), visit)))
		}
		safe, _ := orExit(lane.Flush(ctx)).Offset()
		fmt.Println("commit", safe+1)

		if err := engine.Close(ctx); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// 0 accepted
	// 1 accepted
	// commit 2
	// 0 duplicate
	// 1 duplicate
	// 2 accepted
	// commit 3
}

// Two replicas add to one key, and a process that saw no event reads them as one.
func ExampleFetcher() {
	ctx, store := context.Background(), kvstore.NewMemory(time.Now)
	group := orExit(sawtile.ParseGroup([]byte(visitsYAML)))
	for _, replica := range []string{"web-0", "web-1"} {
		engine := orExit(sawtile.Open(ctx, group, sawtile.Options{Store: store, Lane: replica}))
		orExit(orExit(sawtile.Bind[Visit](engine)).Add(ctx, Visit{"ada", time.Now()}))
		if err := engine.Close(ctx); err != nil {
			log.Fatal(err)
		}
	}

	fetcher := orExit(sawtile.OpenFetcher(ctx, store, []*sawtile.Group{group}, sawtile.FetcherOptions{}))
	features := orExit(fetcher.Get(ctx, sawtile.Query{Key: sawtile.Key("ada")}))
	fmt.Println(features.Value("count_1h"), features.Exact())
	// Output: 2 true
}
