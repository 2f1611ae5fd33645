package pipeline_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/codec"
	"github.com/sawtile/sawtile/codec/message"
	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/kvstore"
	"github.com/sawtile/sawtile/pipeline"
)

func TestEachGroupJudgesAMessageForItself(t *testing.T) {
	w := newWorld(t)
	p := w.open()
	b := batch(0, purchase("a", 0), `{"card":`, strings.Replace(purchase("a", 0), "5", `"five"`, 1), purchase("", 0),
		purchase("a", 5*time.Hour), purchase("a", -2*time.Hour), strings.Replace(purchase("a", 0), "5", "0", 1), "", "")
	b.Messages[8].Value, b.End = nil, 12
	assert.Equal(t, pipeline.Offsets{first: 9}, addAndFlush(t, p, b))
	assert.ElementsMatch(t, []string{"1  invalid", "2 spend invalid", "3 spend no_key", "4 spend future", "4 visits future",
		"5 spend too_late", "7  invalid"}, w.summary())
	for _, letter := range w.letters {
		assert.NotEmpty(t, letter.Reason)
		assert.Equal(t, "purchases id1", letter.Message.Topic+" "+letter.TopicID)
		assert.Equal(t, b.Messages[letter.Message.Offset].Value, letter.Message.Value)
		if letter.Outcome == event.NoKey {
			assert.Contains(t, letter.Reason, "card")
		}
	}
	assert.EqualValues(t, 1, w.count("spend", "a"))
	assert.EqualValues(t, 5, w.count("visits", "s"))

	stats := p.Stats()
	assert.Equal(t, event.Counts{event.Accepted: 1, event.Filtered: 1, event.Invalid: 3, event.NoKey: 1, event.Future: 1, event.TooLate: 1},
		stats.Groups["spend"].Outcomes)
	assert.EqualValues(t, 6, stats.Groups["spend"].DeadLetters)
	assert.Equal(t, noon, stats.Groups["spend"].LastEvent)
	assert.Equal(t, []pipeline.PartitionStats{{Partition: first, Lag: 3}}, stats.Partitions)
}

func TestTopicsFeedOnlyTheirOwnGroups(t *testing.T) {
	w := newWorld(t)
	w.config.Topics = append(w.config.Topics, pipeline.Topic{Name: "doors", Groups: w.config.Topics[0].Groups[1:],
		Decoding: message.Options{Default: "csv", Encodings: map[string]message.Encoding{"csv": message.CSV(',', []string{"shop", "ts"})}}})
	p, doors := w.open(), batch(0, fmt.Sprint("s,", noon.UnixMilli()))
	doors.Partition = pipeline.Partition{Topic: "doors", TopicID: "id2"}
	require.NoError(t, p.Add(t.Context(), doors))
	features := must(must(p.Reader("visits")).Get(t.Context(), sawtile.Query{Key: sawtile.Key("s")}))
	assert.EqualValues(t, 1, features.Value("count").Int(), "a read needs no flush")
	assert.Equal(t, pipeline.Offsets{first: 1, doors.Partition: 1}, addAndFlush(t, p, batch(0, purchase("a", 0))))
	assert.EqualValues(t, 2, w.count("visits", "s"))
	assert.Empty(t, w.summary())
}

func TestAReplayCountsNothingAndWritesNoLetter(t *testing.T) {
	w := newWorld(t)
	b := batch(0, purchase("a", 0), "broken", purchase("a", 0))
	p := w.open()
	addAndFlush(t, p, b)
	addAndFlush(t, p, b)
	p = w.open()
	assert.Equal(t, pipeline.Offsets{first: 3}, addAndFlush(t, p, b))
	assert.EqualValues(t, 2, w.count("spend", "a"))
	assert.Len(t, w.summary(), 1)
	assert.Equal(t, event.Counts{event.Duplicate: 3}, p.Stats().Groups["spend"].Outcomes)
}

func TestALetterIsNotForAGroupThatIsPastItsMessage(t *testing.T) {
	w := newWorld(t)
	groups := w.config.Topics[0].Groups
	w.config.Topics[0].Groups = groups[:1]
	addAndFlush(t, w.open(), batch(0, purchase("a", 0)))
	w.config.Topics[0].Groups = groups
	addAndFlush(t, w.open(), batch(0, "no longer readable"))
	assert.Equal(t, []string{"0 visits invalid"}, w.summary())
}

func TestARecreatedTopicStartsOver(t *testing.T) {
	w := newWorld(t)
	p, b := w.open(), batch(0, purchase("a", 0), purchase("a", 0))
	require.NoError(t, p.Add(t.Context(), b))
	b.Partition.TopicID, b.Messages = "id2", b.Messages[:1]
	assert.Equal(t, pipeline.Offsets{b.Partition: 1}, addAndFlush(t, p, b))
	assert.EqualValues(t, 3, w.count("spend", "a"))
}

func TestAConflictIsReplayedFromTheMessagesHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		stale, owner := w.open(), w.open()
		b := batch(0, purchase("a", 0), purchase("a", 0), purchase("a", 2*time.Hour), purchase("a", 0))
		require.NoError(t, stale.Add(t.Context(), b))
		addAndFlush(t, owner, batch(0, purchase("a", 0)))
		for _, m := range b.Messages {
			clear(m.Value) // the caller's buffers are its own again
		}
		w.set(func() { w.now = noon.Add(2 * time.Hour) })
		assert.Equal(t, pipeline.Offsets{first: 4}, must(stale.Flush(t.Context())))
		assert.EqualValues(t, 3, w.count("spend", "a"), "the dead letter stays one, though it would now be taken")
		assert.ElementsMatch(t, []string{"2 spend future", "2 visits future"}, w.summary())
		assert.Equal(t, event.Counts{event.Accepted: 3, event.Future: 1}, stale.Stats().Groups["spend"].Outcomes)
	})
}

func TestNoWritePassesAMessageBeforeItsLetterIsSafe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.config.MaxKeys = 1 // so that an add flushes to make room
		p, early, later := w.open(), batch(0, purchase("a", 5*time.Hour), purchase("a", 0)), batch(2, purchase("b", 0))
		w.set(func() { w.sinkDown = true })
		require.NoError(t, p.Add(t.Context(), early))
		require.ErrorIs(t, p.Add(briefly(t), later), errDown)
		offsets, err := p.Flush(briefly(t))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Empty(t, offsets)
		w.kill(p)

		addAndFlush(t, w.open(), early)
		assert.ElementsMatch(t, []string{"0 spend future", "0 visits future"}, w.summary())
	})
}

func TestWhatIsDownIsWaitedFor(t *testing.T) {
	for _, part := range []string{"reads", "writes", "sink", "registry"} {
		t.Run(part, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w, log, registryDown := newWorld(t), new(bytes.Buffer), false
				w.config.Logger = slog.New(slog.NewTextHandler(log, nil))
				w.config.Topics[0].Decoding.Encodings = map[string]message.Encoding{"json": func(s event.Schema) (message.DecodeFunc, error) {
					decode, err := message.JSON()(s)
					return func(ctx context.Context, payload []byte, row event.Row) error {
						w.mu.Lock()
						defer w.mu.Unlock()
						if registryDown {
							return fmt.Errorf("%w: %w", message.ErrUnavailable, errDown)
						}
						return decode(ctx, payload, row)
					}, err
				}}
				p := w.open()
				addAndFlush(t, p, batch(0, purchase("a", 0)))
				require.NoError(t, p.Add(t.Context(), batch(1, purchase("a", 0))))
				w.set(func() {
					w.readsDown, w.sinkDown, registryDown = part == "reads", part == "sink", part == "registry"
					w.failApply = func(kvstore.Mutation) bool { return part == "writes" }
				})
				time.AfterFunc(time.Minute, func() {
					assert.ErrorIs(t, p.Stats().Waiting, errDown)
					w.set(func() { w.readsDown, w.sinkDown, registryDown, w.failApply = false, false, false, nil })
				})
				assert.Equal(t, pipeline.Offsets{first: 4}, addAndFlush(t, p, batch(2, purchase("b", 0), "broken")))
				assert.EqualValues(t, 2, w.count("spend", "a"))
				assert.EqualValues(t, 3, w.count("visits", "s"))
				assert.Equal(t, []string{"3  invalid"}, w.summary())
				assert.NoError(t, p.Stats().Waiting)
				assert.InDelta(t, 25, strings.Count(log.String(), errDown.Error()), 10, "the attempts back off")
			})
		})
	}
}

func TestADamagedKeyStopsThePipelineAndIsNamed(t *testing.T) {
	w := newWorld(t)
	addAndFlush(t, w.open(), batch(0, purchase("a", 0)))
	key := codec.Key("spend", event.StringValue("a"))
	cells := w.Read(t.Context(), []string{key})[0].Cells
	for _, cell := range cells {
		cell.Value[len(cell.Value)-1] ^= 1
	}
	require.NoError(t, w.Apply(t.Context(), []kvstore.Mutation{{Key: key, Puts: cells, TTL: time.Hour}})[0])
	err := w.open().Add(t.Context(), batch(1, purchase("a", 0)))
	require.ErrorIs(t, err, codec.ErrDamaged)
	assert.ErrorContains(t, err, `group spend, key ["a"]`)
	assert.ErrorContains(t, err, "delete the key")

	engine := must(sawtile.Open(t.Context(), w.config.Topics[0].Groups[0], sawtile.Options{Store: w, Clock: w.clock}))
	defer engine.Close(t.Context())
	require.NoError(t, engine.Delete(t.Context(), sawtile.Key("a")), "the way out")
	assert.Equal(t, pipeline.Offsets{first: 2}, addAndFlush(t, w.open(), batch(1, purchase("a", 0))))
}

func TestAKeyWithTooManyLanesStopsThePipeline(t *testing.T) {
	w := newWorld(t)
	addAndFlush(t, w.open(), batch(0, purchase("a", 0)))
	key := codec.Key("spend", event.StringValue("a"))
	var lanes []kvstore.Cell
	for _, cell := range w.Read(t.Context(), []string{key})[0].Cells {
		for i := range 4095 {
			lanes = append(lanes, kvstore.Cell{Name: cell.Name + "-" + fmt.Sprint(i), Value: cell.Value})
		}
	}
	require.NoError(t, w.Apply(t.Context(), []kvstore.Mutation{{Key: key, Puts: lanes, TTL: time.Hour}})[0])
	further := batch(0, purchase("a", 0))
	further.Partition.Number++
	assert.ErrorIs(t, w.open().Add(t.Context(), further), sawtile.ErrTooManyLanes)
}

func TestASupersededDefinitionStopsThePipeline(t *testing.T) {
	w := newWorld(t)
	old := w.open()
	w.config.Topics = []pipeline.Topic{{Name: "purchases", Groups: []*sawtile.Group{
		must(sawtile.ParseGroup([]byte(strings.Replace(spendYAML, "{op: count}", "{op: count}, {op: max, input: cents}", 1))))}}}
	addAndFlush(t, w.open(), batch(0, purchase("a", 0)))
	assert.ErrorIs(t, old.Add(t.Context(), batch(1, purchase("a", 0))), sawtile.ErrSuperseded)
}

func TestReleaseFreesAPartitionAndItsNextOwnerEmitsItsWindows(t *testing.T) {
	w := newWorld(t)
	rows := w.addRollup()
	p := w.open()
	require.NoError(t, p.Add(t.Context(), batch(0, purchase("a", 0), purchase("a", 0))))
	assert.Equal(t, pipeline.Offsets{first: 2}, must(p.Release(t.Context(), map[string][]int32{"purchases": {0, 7}})))
	assert.Empty(t, must(p.Flush(t.Context())))
	assert.Empty(t, p.Stats().Partitions)
	assert.Zero(t, p.Stats().Groups["spend"].Keys)
	assert.Empty(t, *rows)

	w.set(func() { w.now = noon.Add(3 * time.Hour) })
	addAndFlush(t, w.open(), batch(0))
	assert.Equal(t, []string{"a 2"}, *rows)
}

func (w *world) addRollup() *[]string {
	lines := new([]string)
	sink := sawtile.RowSinkFunc(func(_ context.Context, rows []sawtile.RollupRow) error {
		for _, row := range rows {
			*lines = append(*lines, fmt.Sprint(row.Key[0], row.Value("count")))
		}
		return nil
	})
	w.config.Topics[0].Rollups = []pipeline.Rollup{{Rollup: must(sawtile.ParseRollup([]byte(hourlyYAML))), Sink: sink}}
	return lines
}

func TestMuchHeldBringsTheFlushForward(t *testing.T) {
	w := newWorld(t)
	p, padded := w.open(), batch(0, purchase("a", 0))
	padded.Messages[0].Key = make([]byte, 1<<20)
	for ; padded.Messages[0].Offset < 64; padded.Messages[0].Offset++ {
		require.NoError(t, p.Add(t.Context(), padded))
	}
	assert.EqualValues(t, 64, w.count("spend", "a"))
}

func TestWrongConfigurationsAndBatchesAreRefused(t *testing.T) {
	for want, change := range map[string]func(*pipeline.Config){
		"needs Topics":          func(c *pipeline.Config) { c.Topics = nil },
		"needs a Store":         func(c *pipeline.Config) { c.Store = nil },
		"DeadLetters":           func(c *pipeline.Config) { c.DeadLetters = nil },
		"negative":              func(c *pipeline.Config) { c.FlushInterval = -1 },
		"or is listed twice":    func(c *pipeline.Config) { c.Topics = slices.Repeat(c.Topics, 2) },
		"feeds no group":        func(c *pipeline.Config) { c.Topics[0].Groups = nil },
		"rollup is missing":     func(c *pipeline.Config) { c.Topics[0].Groups[1] = nil },
		"spend is listed twice": func(c *pipeline.Config) { c.Topics[0].Groups[1] = c.Topics[0].Groups[0] },
		"two definitions":       func(c *pipeline.Config) { c.Topics[0].Groups[1] = must(sawtile.ParseGroup([]byte(spendYAML))) },
		`encoding "xml"`:        func(c *pipeline.Config) { c.Topics[0].Decoding.Default = "xml" },
	} {
		config := newWorld(t).config
		change(&config)
		_, err := pipeline.Open(t.Context(), config)
		assert.ErrorContains(t, err, want)
	}
	p := newWorld(t).open()
	for want, change := range map[string]func(*pipeline.Batch){
		"not one of the pipeline's": func(b *pipeline.Batch) { b.Partition.Topic = "other" },
		"the topic id":              func(b *pipeline.Batch) { b.Partition.TopicID = "" },
		"offsets must rise":         func(b *pipeline.Batch) { b.Messages[1].Offset = 0 },
	} {
		b := batch(0, "{}", "{}")
		change(&b)
		assert.ErrorContains(t, p.Add(t.Context(), b), want)
	}
	_, err := p.Reader("hourly")
	assert.ErrorContains(t, err, "no feature group")
	require.NoError(t, p.Close(t.Context()))
	assert.ErrorIs(t, p.Add(t.Context(), batch(0)), sawtile.ErrClosed)
}
