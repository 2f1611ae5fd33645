package sink_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/sink"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ExampleOpenFile() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "rows"))
	defer os.RemoveAll(dir)
	rollup := must(sawtile.ParseRollup([]byte(`
kind: Rollup
name: visits
source: {fields: {page: string, ts: timestamp}}
keys: [page]
time: ts
every: [1h]
aggregations: [{op: count}]`)))

	file := must(sink.OpenFile(filepath.Join(dir, "visits.jsonl"), rollup))
	defer file.Close()
	engine := must(sawtile.OpenRollup(ctx, rollup, file, sawtile.Options{}))
	visits := must(sawtile.Bind[map[string]any](engine))
	must(visits.Add(ctx, map[string]any{"page": "home", "ts": time.Date(2024, 5, 1, 9, 30, 0, 0, time.UTC)}))
	if err := engine.Close(ctx); err != nil {
		panic(err)
	}

	fmt.Printf("%s", must(os.ReadFile(filepath.Join(dir, "visits.jsonl"))))
	// Output:
	// {"page":"home","window":"1h","start":"2024-05-01T09:00:00Z","end":"2024-05-01T10:00:00Z","revision":0,"count":1}
}
