package pipeline_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/pipeline"
)

func batchOf(id string, number int32, payloads ...string) pipeline.Batch {
	b := batch(0, payloads...)
	b.Partition.TopicID, b.Partition.Number = id, number
	return b
}

func TestADeletedTopicsOpenWindowsAreEmittedOnce(t *testing.T) {
	w := newWorld(t)
	rows := w.addRollup()
	before := w.open()
	addAndFlush(t, before, batchOf("old", 0, purchase("a", 0), purchase("a", 0)))
	addAndFlush(t, before, batchOf("old", 5, purchase("b", 0)))
	w.kill(before)
	assert.Empty(t, *rows)

	addAndFlush(t, w.open(), batchOf("new", 0, purchase("c", 0)))
	assert.ElementsMatch(t, []string{"a 2", "b 1"}, *rows)
	addAndFlush(t, w.open(), batchOf("new", 1))
	assert.Len(t, *rows, 2, "the new topic's windows stay open")
}

func TestWindowsThatAreFlushedAfterTheSuccessorCameAreEmittedToo(t *testing.T) {
	w := newWorld(t)
	rows := w.addRollup()
	slow := w.open()
	require.NoError(t, slow.Add(t.Context(), batchOf("old", 0, purchase("a", 0))))
	addAndFlush(t, w.open(), batchOf("new", 1))
	addAndFlush(t, slow, batchOf("new", 0))
	assert.Equal(t, []string{"a 1"}, *rows)
}

func TestEndingADeletedTopicStoresNoDefinition(t *testing.T) {
	w := newWorld(t)
	w.addRollup()
	older := w.open()
	addAndFlush(t, older, batchOf("old", 0, purchase("a", 0)))
	w.config.Topics[0].Rollups[0].Rollup = must(sawtile.ParseRollup([]byte(strings.Replace(hourlyYAML, "{op: count}", "{op: count}, {op: max, input: ts}", 1))))
	w.open()
	addAndFlush(t, older, batchOf("new", 0))
	assert.Len(t, w.Read(t.Context(), []string{"sawtile/hourly/definitions"})[0].Cells, 2)
}

func TestTwoTopicsCannotShareAnID(t *testing.T) {
	w := newWorld(t)
	w.config.Topics = append(w.config.Topics, pipeline.Topic{Name: "refunds", Groups: w.config.Topics[0].Groups})
	p, refund := w.open(), batch(0, purchase("a", 0))
	addAndFlush(t, p, batch(0, purchase("a", 0)))
	must(p.Release(t.Context(), map[string][]int32{"purchases": {0}}))
	refund.Partition.Topic = "refunds"
	assert.ErrorContains(t, p.Add(t.Context(), refund), `is also that of "purchases"`)
}
