package storetest

import (
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/kvstore"
)

// modelRow is what a row should hold: values by name.
type modelRow map[string]string

// randomHistory applies seeded mutations to the store and to a model of it.
func (s *suite) randomHistory() {
	random := rand.New(rand.NewPCG(2, 2))
	keys := []string{"a", "ab", "a\x00", "b", "c"}
	model := make([]modelRow, len(keys))
	for i := range model {
		model[i] = modelRow{}
	}
	for step := range 150 {
		mutations := make([]kvstore.Mutation, len(keys))
		for i, key := range keys {
			mutations[i] = model[i].randomMutation(random, key)
		}
		for i, err := range s.try(mutations...) {
			if model[i].apply(mutations[i]) {
				require.NoError(s.t, err, "step %d, row %q", step, keys[i])
			} else {
				require.ErrorIs(s.t, err, kvstore.ErrConflict, "step %d, row %q", step, keys[i])
			}
		}
		for i, row := range s.read(keys...) {
			s.expectCells(keys[i], model[i].cells(), row.Cells)
		}
	}
}

func (r modelRow) randomMutation(random *rand.Rand, key string) kvstore.Mutation {
	randomValue := func() string {
		return strings.Repeat(strconv.Itoa(random.IntN(3)), []int{1, 100, 3000}[random.IntN(3)])
	}
	mutation := kvstore.Mutation{Key: key}
	for _, name := range []string{"b", "\x00b", "bb", "a"} {
		switch random.IntN(12) {
		case 0:
			mutation.Guards = append(mutation.Guards, cells(name, randomValue())...)
		case 1:
			mutation.Guards = append(mutation.Guards, cells(name, "")...)
		case 2, 3, 4, 5:
			mutation.Guards = append(mutation.Guards, cells(name, r[name])...)
		}
		switch random.IntN(3) {
		case 0:
			mutation.Puts = append(mutation.Puts, cells(name, randomValue())...)
			mutation.TTL = long
		case 1:
			mutation.Deletes = append(mutation.Deletes, name)
		}
	}
	return mutation
}

func (r modelRow) apply(mutation kvstore.Mutation) (guardsHeld bool) {
	for _, guard := range mutation.Guards {
		if r[guard.Name] != string(guard.Value) {
			return false
		}
	}
	for _, cell := range mutation.Puts {
		r[cell.Name] = string(cell.Value)
	}
	for _, name := range mutation.Deletes {
		delete(r, name)
	}
	return true
}

func (r modelRow) cells() []kvstore.Cell {
	var all []kvstore.Cell
	for name, value := range r {
		all = append(all, cells(name, value)...)
	}
	return all
}
