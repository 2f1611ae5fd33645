package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/input"
	"github.com/sawtile/sawtile/internal/output"
	"github.com/sawtile/sawtile/internal/plan"
	"github.com/sawtile/sawtile/internal/stored"
	"github.com/sawtile/sawtile/internal/storeurl"
	"github.com/sawtile/sawtile/kvstore"
)

func runGet(ctx context.Context, c *call) error {
	spec, url, out := c.specFlags(), c.storeFlag(), c.outFlags()
	at := c.flag("at", "the `TIME` at which to read the keys; the default is now")
	var queries []string
	c.pathsFlag("queries", "one `FILE` or more with the key, time and request columns", func(path string) { queries = append(queries, path) })
	arguments, err := c.parse("spec", "store")
	if err != nil {
		return err
	}
	if queries != nil && (arguments != nil || *at != "") {
		return usagef("--queries goes with neither keys nor --at")
	}
	group, p, err := c.loadGroup(ctx, spec)
	if err != nil {
		return err
	}
	var keys []sawtile.Query
	if queries == nil {
		if keys, err = queriesOf(p, arguments, *at); err != nil {
			return err
		}
	}
	c.reads(queries...)
	if err := out.create(c); err != nil {
		return err
	}
	_, fetcher, closer, err := c.openFetcher(ctx, *url, group)
	if err != nil {
		return err
	}
	defer closer.Close()
	g := &getter{plan: p, fetcher: fetcher}
	if queries == nil {
		err = g.getKeys(ctx, keys, out)
	} else {
		err = g.getFiles(ctx, queries, out)
	}
	if err != nil {
		return err
	}
	return c.commitFiles()
}

// openFetcher warns of a group that was never stored, which usually means a wrong name or URL.
func (c *call) openFetcher(ctx context.Context, url string, group *sawtile.Group) (kvstore.Store, *sawtile.Fetcher, io.Closer, error) {
	store, closer, err := storeurl.Open(ctx, url, true)
	if err != nil {
		return nil, nil, nil, err
	}
	var fetcher *sawtile.Fetcher
	catalog, err := stored.OpenCatalog(ctx, store, (*plan.Handle)(group).Plan())
	if err == nil {
		fetcher, err = sawtile.OpenFetcher(ctx, store, []*sawtile.Group{group}, sawtile.FetcherOptions{})
	}
	if err != nil {
		closer.Close()
		return nil, nil, nil, err
	}
	if catalog.Generations() == 0 {
		fmt.Fprintf(c.stderr, "warning: the store has no group called %s\n", group.Name())
	}
	return store, fetcher, closer, nil
}

// queriesOf takes an argument for each column of each key.
func queriesOf(p *plan.Plan, arguments []string, at string) (queries []sawtile.Query, err error) {
	query := sawtile.Query{}
	if query.At, err = timeFlag("at", at, p); err != nil {
		return nil, err
	} else if at == "" {
		query.At = time.UnixMilli(time.Now().UnixMilli() + 1)
	}
	switch n := len(p.KeyColumns); {
	case n == 0 && arguments != nil:
		return nil, usagef("%s has one global key, so it takes no KEY", p.Name)
	case n == 0:
		return []sawtile.Query{query}, nil
	case arguments == nil || len(arguments)%n != 0:
		return nil, usagef("want --queries, or for each key: %s", strings.Join(p.KeyColumns.Names(), " "))
	}
	for parts := range slices.Chunk(arguments, len(p.KeyColumns)) {
		query.Key = make(event.Row, len(parts))
		for i, part := range parts {
			if query.Key[i], err = p.KeyColumns[i].Parse(part); err != nil {
				return nil, usagef("the key's %s: %v", p.KeyColumns[i].Name, err)
			}
		}
		queries = append(queries, query)
	}
	return queries, nil
}

// getter answers queries in batches.
type getter struct {
	plan    *plan.Plan
	fetcher *sawtile.Fetcher
	rows    *output.Rows
	queries []sawtile.Query
	// columns holds the start of each query's row, and places where it came from.
	columns []event.Row
	places  []string
	results []sawtile.Features
}

func (g *getter) answerColumns() (columns event.Schema) {
	for _, f := range g.plan.Features {
		columns = append(columns, event.Field{Name: f.Name, Type: f.Type})
	}
	return append(columns, event.Field{Name: "_exact", Type: event.Bool}, event.Field{Name: "_last_event", Type: event.Timestamp},
		event.Field{Name: "_partial", Type: event.ListOf(event.String)})
}

func (g *getter) getKeys(ctx context.Context, queries []sawtile.Query, out *rowsOut) error {
	columns, timeColumn := slices.Clone(g.plan.KeyColumns), g.plan.Columns[g.plan.Time]
	if columns.Index(timeColumn.Name) < 0 {
		columns = append(columns, timeColumn)
	}
	g.rows, g.queries = out.start(slices.Concat(columns, g.answerColumns())), queries
	for _, q := range queries {
		g.columns = append(g.columns, append(slices.Clone(q.Key), event.TimeValue(q.At))[:len(columns)])
		g.places = append(g.places, "key "+event.ListValue(q.Key).String())
	}
	return g.fetch(ctx)
}

// getFiles reads the queries twice: the first time for their columns, and for any bad row.
func (g *getter) getFiles(ctx context.Context, paths []string, out *rowsOut) error {
	const batchSize = 1000
	files, err := openFiles(ctx, paths, nil)
	if err != nil {
		return err
	}
	defer files.close()
	required, optional, _ := input.QueryFields(g.plan) // one group agrees with itself
	table := input.NewTable(required, optional)
	read := func(visit func(*input.File, *input.Query, event.Row) error) error {
		return files.each(new(progressBar), "", func(file *input.File) error {
			_, err := file.Queries(ctx, []*plan.Plan{g.plan}, func(q *input.Query) error {
				columns, err := table.Place(nil, &q.Origin)
				if err != nil {
					return err
				}
				return visit(file, q, columns)
			})
			return err
		})
	}
	if err := read(func(*input.File, *input.Query, event.Row) error { return nil }); err != nil {
		return err
	}
	g.rows = out.start(table.Schema(g.answerColumns()...))
	err = read(func(file *input.File, q *input.Query, columns event.Row) error {
		e := &q.For[0]
		g.queries = append(g.queries, sawtile.Query{Key: pick(e.Row, g.plan.Keys), At: time.UnixMilli(e.Time), Request: pick(e.Row, g.plan.Request)})
		if g.columns, g.places = append(g.columns, table.Conform(columns)), append(g.places, file.Place(q.Line)); len(g.queries) < batchSize {
			return nil
		}
		return g.fetch(ctx)
	})
	if err != nil {
		return err
	}
	return g.fetch(ctx)
}

func pick(row event.Row, positions []int) event.Row {
	picked := make(event.Row, len(positions))
	for n, i := range positions {
		picked[n] = row[i]
	}
	return picked
}

func (g *getter) fetch(ctx context.Context) error {
	g.results, _ = g.fetcher.GetBatch(ctx, g.queries, g.results)
	for i := range g.results {
		if err := g.results[i].Err(); err != nil {
			return fmt.Errorf("%s: %w", g.places[i], err)
		}
	}
	for i := range g.results {
		f := &g.results[i]
		var last event.Value
		if at, ok := f.LastEvent(); ok {
			last = event.MillisValue(at.UnixMilli())
		}
		var partial []event.Value
		for _, name := range f.Partial() {
			partial = append(partial, event.StringValue(name))
		}
		if err := g.rows.WriteRow(append(append(g.columns[i], f.Values()...), event.BoolValue(f.Exact()), last, event.ListValue(partial))); err != nil {
			return err
		}
	}
	g.queries, g.columns, g.places = g.queries[:0], g.columns[:0], g.places[:0]
	return nil
}
