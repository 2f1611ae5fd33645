//go:build !race

package aggregator_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/kernel"
)

func TestFlatOperationsDoNotAllocate(t *testing.T) {
	for _, input := range []event.Type{event.Int, event.Double} {
		specs := slices.DeleteFunc(builtinSpecs(input, shapes[1]), func(s spec) bool { return !inner(newRow(t, schemaOf(input), s)).Flat(0) })
		assert.Len(t, specs, 15)
		row, samples := newRow(t, schemaOf(input), specs...), randomSamples(rand.New(rand.NewPCG(1, 1)), input, 20)
		tiles, total := inner(row).NewStates(), row.NewState()
		tiles.Insert(0)
		tiles.Insert(1)
		buffer := make([]byte, 0, 1024)
		assert.Zero(t, testing.AllocsPerRun(10, func() {
			for i, s := range samples {
				_ = tiles.At(i%2).Add(s.Time, s.Row)
			}
			total.Reset()
			kernel.State(total).MergeRun(&tiles, 0, 2, nil)
			for i := range specs {
				_, _ = total.Result(i, 0)
			}
			_, _ = total.AppendBinary(buffer)
		}), input)
	}
}

func TestAddingKnownValuesDoesNotAllocate(t *testing.T) {
	for _, s := range shapes {
		state, samples := fullRow(t, event.String, s).NewState(), randomSamples(rand.New(rand.NewPCG(2, 2)), event.String, 100)
		samples = slices.Repeat(samples, 3)
		assert.Zero(t, testing.AllocsPerRun(5, func() {
			for _, s := range samples {
				_ = state.Add(s.Time, s.Row)
			}
		}), s)
	}
}
