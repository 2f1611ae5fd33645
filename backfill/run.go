package backfill

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/input"
	"github.com/sawtile/sawtile/internal/packed"
	"github.com/sawtile/sawtile/internal/plan"
	"github.com/sawtile/sawtile/tile"
)

// run is one job's state.
type run struct {
	plan      *plan.Plan
	queryFile string
	summary   Summary
	// keys numbers the keys that have events.
	keys map[string]int32
	rows packed.Rows
	// events refers to the events' rows, and queries to the queries' requests.
	events, queries []item
	// outputs is in the order of the queries' file.
	outputs []output
}

// noKey is the key of a query for which there are no events.
const noKey = -1

type item struct {
	key  int32
	time int64
	// index is the position among the events or the queries, as they were read.
	index   int
	row     packed.Ref
	hasTime bool
}

type output struct {
	line              int
	columns, features packed.Ref
}

func byKeyAndTime(a, b item) int {
	if a.key != b.key {
		return cmp.Compare(a.key, b.key)
	}
	return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.index, b.index))
}

func (r *run) load(ctx context.Context, job *Job) (err error) {
	p, eventsAsk := r.plan, job.Queries == ""
	var scratch plan.Answer
	ask := func(e *input.Event) error {
		p.TakeRequest(&scratch, e.Row)
		q := item{key: noKey, time: e.Time, hasTime: e.HasTime, index: len(r.queries), row: r.rows.Append(scratch.Request)}
		if e.HasKey && e.HasTime {
			q.key = r.keyOf(e.Key)
		}
		r.queries = append(r.queries, q)
		r.outputs = append(r.outputs, output{line: e.Line, columns: r.rows.Append(event.Row{event.MapValue(e.Columns)})})
		return nil
	}
	if eventsAsk {
		r.queryFile = job.Events
	}
	selected := slices.DeleteFunc(p.QueryColumns(), func(i int) bool { return i < len(p.Fields) })
	r.summary.Events[event.Invalid], err = job.file(job.Events).Events(ctx, &p.Intake, eventsAsk, func(e *input.Event) error {
		r.summary.Events[e.Outcome]++
		if e.Outcome == event.Accepted {
			r.events = append(r.events, item{key: r.keyOf(e.Key), time: e.Time, index: len(r.events), row: r.rows.Append(e.Row)})
		}
		if !eventsAsk {
			return nil
		}
		if e.Outcome == event.Filtered {
			p.PrepareQuery(&e.Event)
		}
		e.Columns = withSelected(p, selected, e)
		return ask(e)
	})
	if err == nil && !eventsAsk {
		r.summary.InvalidQueries, err = job.file(job.Queries).Queries(ctx, p, ask)
	}
	return err
}

// withSelected adds the key, time and request columns that the file does not have.
func withSelected(p *plan.Plan, selected []int, e *input.Event) []event.Entry {
	if len(selected) == 0 {
		return e.Columns
	}
	extra := make([]event.Entry, len(selected))
	for n, i := range selected {
		extra[n] = event.Entry{Key: p.Columns[i].Name, Value: e.Row[i]}
	}
	return p.OutputRow(nil, e.Columns, nil, extra...)
}

func (r *run) keyOf(key []byte) int32 {
	id, known := r.keys[string(key)]
	if !known {
		id = int32(len(r.keys))
		r.keys[string(key)] = id
	}
	return id
}

// replay answers the queries key by key. The series holds just the events before the query.
func (r *run) replay(ctx context.Context) error {
	slices.SortFunc(r.events, byKeyAndTime)
	slices.SortFunc(r.queries, byKeyAndTime)
	var (
		answer plan.Answer
		row    event.Row
		series tile.Series
	)
	events := r.events
	for i, q := range r.queries {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if i == 0 || q.key != r.queries[i-1].key {
			series = r.plan.Layout.NewSeries()
			for len(events) > 0 && events[0].key < q.key {
				events = events[1:]
			}
		}
		var err error
		for ; err == nil && len(events) > 0 && events[0].key == q.key && events[0].time < q.time; events = events[1:] {
			row = r.rows.Get(row[:0], events[0].row)
			err = series.Add(events[0].time, row, q.time)
		}
		if err == nil {
			err = r.answer(q, &series, &answer)
		}
		if err != nil {
			return fmt.Errorf("%s: line %d: %w", r.queryFile, r.outputs[q.index].line, err)
		}
	}
	return nil
}

func (r *run) answer(q item, series *tile.Series, answer *plan.Answer) error {
	var at event.Value
	if q.hasTime {
		at = event.MillisValue(q.time)
	}
	answer.Request = r.rows.Get(answer.Request[:0], q.row)
	if err := r.plan.Finish(answer, at, r.plan.Layout.Read(&answer.Reading, q.time, series)); err != nil {
		return err
	}
	r.outputs[q.index].features = r.rows.Append(answer.Values)
	for _, i := range answer.Partial {
		if r.summary.Partial == nil {
			r.summary.Partial = map[string]int64{}
		}
		r.summary.Partial[r.plan.Features[i].Name]++
	}
	return nil
}

func (r *run) emit(ctx context.Context, emit func([]event.Entry) error) error {
	var values []event.Value
	var row []event.Entry
	for _, o := range r.outputs {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		values = r.rows.Get(r.rows.Get(values[:0], o.columns), o.features)
		row = r.plan.OutputRow(row[:0], values[0].Map(), values[1:])
		if err := emit(row); err != nil {
			return err
		}
		r.summary.Rows++
	}
	return nil
}
