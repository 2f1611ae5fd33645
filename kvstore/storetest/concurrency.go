package storetest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/kvstore"
)

const workers = 4

// together runs work in several goroutines and fails if any of them does.
func (s *suite) together(work func(worker int) error) {
	s.t.Helper()
	errs := make([]error, workers)
	var running sync.WaitGroup
	for worker := range workers {
		running.Go(func() { errs[worker] = work(worker) })
	}
	running.Wait()
	require.NoError(s.t, errors.Join(errs...))
}

func numberedKeys(prefix string, count int) []string {
	keys := make([]string, count)
	for i := range keys {
		keys[i] = prefix + strconv.Itoa(i)
	}
	return keys
}

func valueOf(row kvstore.Row, name string) string {
	for _, cell := range row.Cells {
		if cell.Name == name {
			return string(cell.Value)
		}
	}
	return ""
}

// concurrentGuards has writers race to lengthen tallies by compare-and-set,
// each naming the rows in an order of its own, which also invites deadlock.
func (s *suite) concurrentGuards() {
	const rows = 40
	var wins [rows]atomic.Int64
	keys := numberedKeys("tally", rows)
	s.together(func(worker int) error {
		random := rand.New(rand.NewPCG(3, uint64(worker)))
		for range 25 {
			current, order := s.store.Read(s.ctx, keys), random.Perm(rows)
			mutations := make([]kvstore.Mutation, rows)
			for i, row := range order {
				if err := current[row].Err; err != nil {
					return err
				}
				tally := valueOf(current[row], "tally")
				mutations[i] = put(keys[row], long, "tally", tally+"|")
				mutations[i].Guards = cells("tally", tally)
			}
			for i, err := range s.store.Apply(s.ctx, mutations) {
				if err == nil {
					wins[order[i]].Add(1)
				} else if !errors.Is(err, kvstore.ErrConflict) {
					return err
				}
			}
		}
		return nil
	})
	for i, row := range s.read(keys...) {
		require.Positive(s.t, wins[i].Load(), "some writer must win row %s", keys[i])
		require.Len(s.t, valueOf(row, "tally"), int(wins[i].Load()), "each success must add one mark to row %s", keys[i])
	}
}

// concurrentCells has each writer create and delete a cell of its own in shared
// rows, which so come and go. No writer may lose a cell or see a conflict.
func (s *suite) concurrentCells() {
	const rounds = 21
	keys := numberedKeys("shared", 20)
	s.together(func(worker int) error {
		random := rand.New(rand.NewPCG(4, uint64(worker)))
		name := strconv.Itoa(worker)
		for round := range rounds {
			mutations := make([]kvstore.Mutation, len(keys))
			for i, row := range random.Perm(len(keys)) {
				mutations[i] = kvstore.Mutation{Key: keys[row], Guards: cells(name, ""), Puts: cells(name, "mine"), TTL: long}
				if round%2 == 1 {
					mutations[i] = kvstore.Mutation{Key: keys[row], Guards: cells(name, "mine"), Deletes: []string{name}}
				}
			}
			for _, err := range s.store.Apply(s.ctx, mutations) {
				if err != nil {
					return fmt.Errorf("writer %d, on a cell of its own: %w", worker, err)
				}
			}
		}
		return nil
	})
	for _, key := range keys {
		s.expect(key, "0", "mine", "1", "mine", "2", "mine", "3", "mine")
	}
}

// consistentReads reads a row while writers replace the whole of it.
func (s *suite) consistentReads() {
	const writers = 2
	s.apply(wholeVersion(0))
	var finished atomic.Int32
	s.together(func(worker int) error {
		if worker < writers {
			defer finished.Add(1)
			for round := range 100 {
				if err := s.store.Apply(s.ctx, []kvstore.Mutation{wholeVersion(worker*1000 + round)})[0]; err != nil {
					return err
				}
			}
			return nil
		}
		for {
			if err := checkWholeVersion(s.store.Read(s.ctx, []string{"row"})[0]); err != nil || finished.Load() == writers {
				return err
			}
		}
	})
}

func wholeVersion(version int) kvstore.Mutation {
	text, parity := strconv.Itoa(version), []string{"even", "odd"}
	mutation := put("row", long, "version", text, "large", strings.Repeat(text, 500), parity[version%2], text)
	mutation.Deletes = []string{parity[1-version%2]}
	return mutation
}

func checkWholeVersion(row kvstore.Row) error {
	if row.Err != nil {
		return row.Err
	}
	version, err := strconv.Atoi(valueOf(row, "version"))
	want := wholeVersion(version).Puts
	whole := err == nil && len(row.Cells) == len(want)
	for _, cell := range want {
		whole = whole && valueOf(row, cell.Name) == string(cell.Value)
	}
	if !whole {
		return fmt.Errorf("a read saw parts of several writes: %v", describe(row.Cells))
	}
	return nil
}
