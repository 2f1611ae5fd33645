package serve_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/serve"
)

func ExampleNewHandler() {
	ctx, noon := context.Background(), time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	group := must(sawtile.ParseGroup([]byte(`
name: visits
source: {fields: {user: string, ts: timestamp}}
keys: [user]
time: ts
aggregations: [{op: count, windows: [1h]}]`)))
	engine := must(sawtile.Open(ctx, group, sawtile.Options{Clock: func() time.Time { return noon }}))
	defer engine.Close(ctx)
	must(must(sawtile.Bind[map[string]any](engine)).Add(ctx, map[string]any{"user": "ann", "ts": noon}))

	mux := http.NewServeMux()
	mux.Handle("/v1/", must(serve.NewHandler(engine, []*sawtile.Group{group}, serve.Options{})))

	response := httptest.NewRecorder()
	mux.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/v1/features/visits?user=ann", nil))
	fmt.Print(response.Body)
	// Output: {"group":"visits","key":{"user":"ann"},"at":"2026-03-01T12:00:00.001Z","features":{"count_1h":1},"exact":true,"last_event":"2026-03-01T12:00:00Z","partial":[]}
}
