package kvstore

import (
	"bytes"
	"container/heap"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// Memory is a [Store] and [Lister] that keeps its rows in the process. It has
// no goroutine: every call first frees the rows that have expired.
type Memory struct {
	clock func() time.Time

	mu       sync.Mutex
	rows     map[string]*memoryRow
	peakRows int
	expiries expiryQueue
}

type memoryRow struct {
	key    string
	cells  map[string][]byte
	expiry time.Time
	slot   int // index in the expiry queue, or immortal
}

const immortal = -1

// NewMemory returns an empty store whose rows expire by the given clock, or by the
// system's if that is nil.
func NewMemory(clock func() time.Time) *Memory {
	if clock == nil {
		clock = time.Now
	}
	return &Memory{clock: clock, rows: map[string]*memoryRow{}}
}

// Read implements [Store].
func (m *Memory) Read(ctx context.Context, keys []string) []Row {
	rows := make([]Row, len(keys))
	if err := ctx.Err(); err != nil {
		for i := range rows {
			rows[i].Err = err
		}
		return rows
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.expire(m.clock())
	for i, key := range keys {
		if row := m.rows[key]; row != nil {
			rows[i].Cells = row.copyCells()
		}
	}
	return rows
}

// Apply implements [Store].
func (m *Memory) Apply(ctx context.Context, mutations []Mutation) []error {
	if err := ctx.Err(); err != nil {
		return slices.Repeat([]error{err}, len(mutations))
	}
	errs := make([]error, len(mutations))
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.clock()
	m.expire(now)
	for i := range mutations {
		errs[i] = m.apply(&mutations[i], now)
	}
	return errs
}

// List implements [Lister]. It lists in key order, so that tests repeat.
func (m *Memory) List(ctx context.Context, prefix string, each func(key string) error) error {
	for _, key := range m.keysWithPrefix(prefix) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := each(key); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (m *Memory) keysWithPrefix(prefix string) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.expire(m.clock())
	var keys []string
	for key := range m.rows {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (m *Memory) apply(mutation *Mutation, now time.Time) error {
	row, exists := m.rows[mutation.Key]
	var cells map[string][]byte
	if exists {
		cells = row.cells
	}
	for _, guard := range mutation.Guards {
		if !bytes.Equal(cells[guard.Name], guard.Value) {
			return ErrConflict
		}
	}
	if !exists {
		if len(mutation.Puts) == 0 {
			return nil
		}
		row = m.create(mutation.Key, now)
	}
	for _, put := range mutation.Puts {
		row.cells[put.Name] = bytes.Clone(put.Value)
	}
	for _, name := range mutation.Deletes {
		delete(row.cells, name)
	}
	if len(row.cells) == 0 {
		m.remove(row)
	} else {
		m.expiries.extend(row, now, mutation.TTL)
	}
	return nil
}

func (m *Memory) create(key string, now time.Time) *memoryRow {
	row := &memoryRow{key: key, cells: map[string][]byte{}, expiry: now}
	m.rows[key] = row
	m.peakRows = max(m.peakRows, len(m.rows))
	heap.Push(&m.expiries, row)
	return row
}

func (m *Memory) remove(row *memoryRow) {
	delete(m.rows, row.key)
	if row.slot != immortal {
		heap.Remove(&m.expiries, row.slot)
	}
}

func (m *Memory) expire(now time.Time) {
	for len(m.expiries) > 0 && !m.expiries[0].expiry.After(now) {
		m.remove(m.expiries[0])
	}
	// Neither a map nor a slice shrinks by itself.
	if len(m.rows) < m.peakRows/4 {
		m.rows = maps.Collect(maps.All(m.rows))
		m.expiries = append(expiryQueue(nil), m.expiries...)
		m.peakRows = len(m.rows)
	}
}

func (r *memoryRow) copyCells() []Cell {
	cells := make([]Cell, 0, len(r.cells))
	for name, value := range r.cells {
		cells = append(cells, Cell{Name: name, Value: bytes.Clone(value)})
	}
	slices.SortFunc(cells, func(a, b Cell) int { return strings.Compare(a.Name, b.Name) })
	return cells
}

// expiryQueue is a heap of the rows that will expire, the soonest first.
type expiryQueue []*memoryRow

func (q *expiryQueue) extend(row *memoryRow, now time.Time, ttl time.Duration) {
	switch {
	case row.slot == immortal:
	case ttl == Forever:
		heap.Remove(q, row.slot)
	case now.Add(ttl).After(row.expiry):
		row.expiry = now.Add(ttl)
		heap.Fix(q, row.slot)
	}
}

func (q expiryQueue) Len() int           { return len(q) }
func (q expiryQueue) Less(i, j int) bool { return q[i].expiry.Before(q[j].expiry) }

func (q expiryQueue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].slot, q[j].slot = i, j
}

func (q *expiryQueue) Push(x any) {
	row := x.(*memoryRow)
	row.slot = len(*q)
	*q = append(*q, row)
}

func (q *expiryQueue) Pop() any {
	last := len(*q) - 1
	row := (*q)[last]
	(*q)[last] = nil
	*q = (*q)[:last]
	row.slot = immortal
	return row
}
