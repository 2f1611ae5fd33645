package sawtile_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/kvstore"
)

const sensorRollup = `kind: Rollup
name: sensors
source: {fields: {sensor: string, ts: timestamp, n: int}}
keys: [sensor]
time: ts
aggregations: [{op: sum, input: n}]
`

type sensorReading struct {
	Sensor string
	TS     time.Time
	N      int64
}

// rollupRig has a wall clock that starts a day after the events' midnight, and flushes only when told.
type rollupRig struct {
	*testing.T
	rollup  *sawtile.Rollup
	store   kvstore.Store
	engine  *sawtile.RollupEngine
	writer  *sawtile.Writer[sensorReading]
	elapsed atomic.Int64
	failure error
	rows    []string
}

var rollupMidnight = time.Date(2024, 11, 3, 0, 0, 0, 0, time.UTC)

func newRollupRig(t *testing.T, settings string, store kvstore.Store) *rollupRig {
	rollup, err := sawtile.ParseRollup([]byte(sensorRollup + settings))
	require.NoError(t, err)
	r := &rollupRig{T: t, rollup: rollup, store: store}
	r.open()
	return r
}

func withAndWithoutAStore(t *testing.T, settings string, test func(*rollupRig)) {
	t.Run("no store", func(t *testing.T) { test(newRollupRig(t, settings, nil)) })
	t.Run("store", func(t *testing.T) { test(newRollupRig(t, settings, kvstore.NewMemory(nil))) })
}

func (r *rollupRig) open() {
	clock := func() time.Time { return rollupMidnight.Add(24*time.Hour + time.Duration(r.elapsed.Load())) }
	engine, err := sawtile.OpenRollup(r.Context(), r.rollup, r, sawtile.Options{Clock: clock, Store: r.store, FlushInterval: -1})
	require.NoError(r, err)
	r.Cleanup(func() { _ = engine.Close(context.Background()) })
	r.engine = engine
	r.writer, err = sawtile.Bind[sensorReading](engine)
	require.NoError(r, err)
}

func (r *rollupRig) WriteRows(_ context.Context, rows []sawtile.RollupRow) error {
	for i := 0; i < len(rows) && r.failure == nil; i++ {
		row := &rows[i]
		r.rows = append(r.rows, fmt.Sprintf("%s %s-%s #%d: %s", row.Key[0], row.Start.Format("15:04"), row.End.Format("15:04"), row.Revision, row.Values[0]))
	}
	return r.failure
}

func (r *rollupRig) expect(rows ...string) {
	r.Helper()
	require.ElementsMatch(r, rows, r.rows)
	r.rows = nil
}

func (r *rollupRig) offer(sensor, sinceMidnight string, n int64) (event.Outcome, error) {
	d, err := time.ParseDuration(sinceMidnight)
	require.NoError(r, err)
	return r.writer.Add(r.Context(), sensorReading{sensor, rollupMidnight.Add(d), n})
}

// add expects the rows at once without a store, and with one at the next flush and no sooner.
func (r *rollupRig) add(sensor, sinceMidnight string, n int64, want event.Outcome, rows ...string) {
	r.Helper()
	outcome, err := r.offer(sensor, sinceMidnight, n)
	require.NoError(r, err)
	require.Equal(r, want.String(), outcome.String())
	if r.store != nil {
		r.expect()
		require.NoError(r, r.engine.Flush(r.Context()))
	}
	r.expect(rows...)
}

func (r *rollupRig) wait(d time.Duration, rows ...string) {
	r.Helper()
	r.elapsed.Add(int64(d))
	require.NoError(r, r.engine.Flush(r.Context()))
	r.expect(rows...)
}

func (r *rollupRig) finish(rows ...string) {
	r.Helper()
	require.NoError(r, r.engine.Finish(r.Context()))
	r.expect(rows...)
}

func TestAWindowIsEmittedByItsKeysWatermarkAndThenByRevision(t *testing.T) {
	withAndWithoutAStore(t, "every: [15m, 1h]\nwatermark: {lag: 5m}", func(r *rollupRig) {
		r.add("a", "0s", 1, event.Accepted)
		r.add("b", "3h", 1, event.Accepted)
		r.add("a", "19m59.999s", 2, event.Accepted)
		r.add("a", "14m59.999s", 4, event.Accepted)
		r.add("a", "20m", 8, event.Accepted, "a 00:00-00:15 #0: 5")
		r.add("a", "1m", 16, event.Late, "a 00:00-00:15 #1: 21")
		r.add("a", "65m", 32, event.Accepted, "a 00:15-00:30 #0: 10", "a 00:00-01:00 #0: 31")
		r.add("a", "31m", 64, event.Late, "a 00:30-00:45 #0: 64", "a 00:00-01:00 #1: 95")
		r.finish("a 01:00-01:15 #0: 32", "a 01:00-02:00 #0: 32", "b 03:00-03:15 #0: 1", "b 03:00-04:00 #0: 1")
		r.finish()
		r.add("b", "3h", 1, event.Accepted, "b 03:00-03:15 #1: 2", "b 03:00-04:00 #1: 2")
	})
}

func TestOneClockClosesEveryKeysWindows(t *testing.T) {
	withAndWithoutAStore(t, "every: [15m]\nsize: 30m\nwatermark: {scope: stream}", func(r *rollupRig) {
		r.add("a", "20m", 1, event.Accepted)
		r.add("b", "29m59.999s", 2, event.Accepted)
		r.add("c", "30m", 4, event.Accepted, "a 00:00-00:30 #0: 1", "b 00:00-00:30 #0: 2")
		r.add("d", "20m", 8, event.Late, "d 00:00-00:30 #0: 8")
		r.add("c", "45m", 16, event.Accepted, "a 00:15-00:45 #0: 1", "b 00:15-00:45 #0: 2", "c 00:15-00:45 #0: 4", "d 00:15-00:45 #0: 8")
	})
}

func TestAWindowIsEmittedByIdleness(t *testing.T) {
	withAndWithoutAStore(t, "every: [15m, 1h]\nwatermark: {lag: 5m}", func(r *rollupRig) {
		r.add("a", "1m", 1, event.Accepted)
		r.wait(19 * time.Minute)
		r.add("a", "2m", 2, event.Accepted)
		r.wait(20*time.Minute - time.Millisecond)
		r.wait(time.Millisecond, "a 00:00-00:15 #0: 3")
		r.wait(45*time.Minute - time.Millisecond)
		r.wait(time.Millisecond, "a 00:00-01:00 #0: 3")
		r.add("a", "3m", 4, event.Accepted, "a 00:00-00:15 #1: 7", "a 00:00-01:00 #1: 7")
		r.add("a", "2h", 8, event.Accepted)
	})
}

func TestOnlyAFlushJudgesSilence(t *testing.T) {
	r := newRollupRig(t, "every: [15m, 1h]\nwatermark: {scope: stream}", nil)
	r.add("a", "1m", 1, event.Accepted)
	r.elapsed.Add(int64(time.Hour))
	r.add("b", "15m", 2, event.Accepted, "a 00:00-00:15 #0: 1")
	r.wait(0, "a 00:00-01:00 #0: 1")
}

func TestIdleKeysAreClosedInTheBackground(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rollup, err := sawtile.ParseRollup([]byte(sensorRollup + "every: [1h]\nwatermark: {idle: 90s}"))
		require.NoError(t, err)
		start, emitted := time.Now(), make(chan time.Duration, 1)
		engine, err := sawtile.OpenRollup(t.Context(), rollup, sawtile.RowSinkFunc(func(context.Context, []sawtile.RollupRow) error {
			emitted <- time.Since(start)
			return nil
		}), sawtile.Options{})
		require.NoError(t, err)
		defer engine.Close(t.Context())
		writer, err := sawtile.Bind[sensorReading](engine)
		require.NoError(t, err)
		_, err = writer.Add(t.Context(), sensorReading{"a", start, 1})
		require.NoError(t, err)
		assert.Equal(t, 90*time.Second, <-emitted)
	})
}

func TestCloseEmitsOpenWindowsOrLeavesThemInTheStore(t *testing.T) {
	withAndWithoutAStore(t, "every: [1h]", func(r *rollupRig) {
		r.add("a", "1m", 1, event.Accepted)
		r.add("a", "61m", 2, event.Accepted, "a 00:00-01:00 #0: 1")
		require.NoError(r, r.engine.Close(r.Context()))
		_, err := r.offer("a", "62m", 1)
		require.ErrorIs(r, err, sawtile.ErrClosed)
		if r.store == nil {
			r.expect("a 01:00-02:00 #0: 2")
			return
		}
		r.open()
		r.wait(time.Hour - time.Millisecond)
		r.wait(time.Millisecond, "a 01:00-02:00 #0: 2")
		r.add("a", "2m", 4, event.Late, "a 00:00-01:00 #1: 5")
	})
}

func TestAFutureTimeClosesNoWindow(t *testing.T) {
	for _, scope := range []string{"key", "stream"} {
		withAndWithoutAStore(t, "every: [1h]\nwatermark: {scope: "+scope+"}", func(r *rollupRig) {
			r.add("a", "1m", 1, event.Accepted)
			r.add("a", "25h0.001s", 2, event.Future)
			r.add("a", "2m", 4, event.Accepted)
			r.add("a", "25h", 8, event.Accepted, "a 00:00-01:00 #0: 5")
		})
	}
}

func TestBeyondKeepIsTooLate(t *testing.T) {
	withAndWithoutAStore(t, "every: [15m, 1h]\nkeep: 2h", func(r *rollupRig) {
		r.add("a", "2h15m", 1, event.Accepted)
		r.add("a", "1m", 2, event.Late, "a 00:00-00:15 #0: 2", "a 00:00-01:00 #0: 2")
		r.add("a", "2h15m0.001s", 4, event.Accepted)
		r.add("a", "1m", 8, event.Late, "a 00:00-01:00 #1: 10")
		r.add("a", "-0.001s", 16, event.TooLate)
		assert.EqualValues(r, 1, r.engine.Stats().Outcomes[event.TooLate])
	})
}

func TestALongSilentKeyKeepsItsClockAndLastWindow(t *testing.T) {
	withAndWithoutAStore(t, "every: [1h]\nkeep: 5h", func(r *rollupRig) {
		r.add("a", "1m", 1, event.Accepted)
		r.add("a", "90m", 2, event.Accepted, "a 00:00-01:00 #0: 1")
		r.wait(6*time.Hour-time.Millisecond, "a 01:00-02:00 #0: 2")
		r.add("a", "2m", 4, event.Late, "a 00:00-01:00 #1: 5")
		r.wait(6 * time.Hour)
		r.add("a", "3m", 8, event.TooLate)
		r.add("a", "61m", 16, event.Late, "a 01:00-02:00 #1: 18")
	})
}

func TestARepeatedHourIsTwoWindows(t *testing.T) {
	withAndWithoutAStore(t, "every: [1h, 1d]\ntimezone: America/New_York", func(r *rollupRig) {
		r.add("a", "5h30m", 1, event.Accepted)
		r.add("a", "6h30m", 2, event.Accepted, "a 05:00-06:00 #0: 1")
		r.finish("a 06:00-07:00 #0: 2", "a 04:00-05:00 #0: 3") // the second is the day, of 25 hours
	})
}

func TestAFailingSinkHoldsTheWorkBackAndLosesNoRow(t *testing.T) {
	withAndWithoutAStore(t, "every: [1h]", func(r *rollupRig) {
		r.add("a", "1m", 1, event.Accepted)
		r.failure = errors.New("disk full")
		outcome, err := r.offer("a", "61m", 2)
		require.Equal(r, event.Accepted, outcome)
		require.Equal(r, r.store == nil, errors.Is(err, r.failure))
		require.ErrorIs(r, r.engine.Flush(r.Context()), r.failure)
		outcome, err = r.offer("a", "62m", 4)
		require.ErrorIs(r, err, r.failure)
		require.Zero(r, outcome)
		require.ErrorIs(r, r.engine.Finish(r.Context()), r.failure)
		r.failure = nil
		r.finish("a 00:00-01:00 #0: 1", "a 01:00-02:00 #0: 2")
	})
}

func TestASinkThatFailsAmongManyKeysLosesNoRow(t *testing.T) {
	r := newRollupRig(t, "every: [1h]", nil)
	var want []string
	for key := range 10_000 {
		_, err := r.offer(fmt.Sprint(key), "1m", 1)
		require.NoError(t, err)
		want = append(want, fmt.Sprint(key, " 00:00-01:00 #0: 1"))
	}
	require.NoError(t, r.engine.Delete(t.Context(), sawtile.Key("0")))
	r.failure = errors.New("disk full")
	require.ErrorIs(t, r.engine.Close(t.Context()), r.failure)
	r.failure = nil
	require.NoError(t, r.engine.Close(t.Context()))
	assert.Equal(t, slices.Sorted(slices.Values(want[1:])), slices.Sorted(slices.Values(r.rows)))
}

func TestARollupsMemoryStaysBounded(t *testing.T) {
	for _, scope := range []string{"key", "stream"} {
		r := newRollupRig(t, "every: [1s]\nkeep: 20s\nwatermark: {scope: "+scope+"}", nil)
		batch, second := make([]sensorReading, 20), 0
		heapAfter := func(seconds int) float64 {
			for ; second < seconds; second++ {
				for i := range batch {
					batch[i] = sensorReading{string(rune('a' + i/2)), rollupMidnight.Add(time.Duration(second-i%2*5) * time.Second), 1}
				}
				_, err := r.writer.AddBatch(t.Context(), batch, nil)
				require.NoError(t, errors.Join(err, r.engine.Flush(t.Context())))
				r.elapsed.Add(int64(time.Second))
				r.rows = nil
			}
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return float64(stats.HeapAlloc)
		}
		before := heapAfter(200)
		assert.Less(t, heapAfter(3200)-before, 200e3, "30,000 more windows, of 70 bytes at least")
	}
}

func TestARowNamesAFeatureThatFailed(t *testing.T) {
	rollup, err := sawtile.ParseRollup([]byte(sensorRollup + "every: [1h]\nderive: {half: n_sum / 2}"))
	require.NoError(t, err)
	var row sawtile.RollupRow
	engine, err := sawtile.OpenRollup(t.Context(), rollup, sawtile.RowSinkFunc(func(_ context.Context, rows []sawtile.RollupRow) error {
		row = rows[0].Clone()
		return nil
	}), sawtile.Options{})
	require.NoError(t, err)
	writer, err := sawtile.Bind[sensorReading](engine)
	require.NoError(t, err)
	_, err = writer.AddBatch(t.Context(), slices.Repeat([]sensorReading{{"a", time.Time{}.Add(time.Millisecond), math.MaxInt64}}, 2), nil)
	require.NoError(t, errors.Join(err, engine.Close(t.Context())))
	assert.ErrorContains(t, row.Err(), "feature n_sum")
	text, err := json.Marshal(row)
	require.NoError(t, err)
	assert.JSONEq(t, `{"sensor":"a","window":"1h","start":"0001-01-01T00:00:00Z","end":"0001-01-01T01:00:00Z","revision":0,"n_sum":null,"half":null}`, string(text))
}

func TestFaultsInARollup(t *testing.T) {
	for settings, want := range map[string]string{
		"":                       "every is missing",
		"every: [1h, 60m]":       `7.*"60m" is listed twice`,
		"every: [0s]":            "7.*no time at all",
		"every: [1w]":            "7.*not a duration",
		"every: [1h]\nsize: 30m": "8.*a size from that",
		"every: [1s]\nsize: 1d":  "8.*the limit is 10000",
		"every: [1h]\nkeep: -1d": "8.*not a duration",
		"every: [1h]\nhops: []":  "8.*hops",

		"every: [1m, 5m]\nsize: 1h":                          "8.*one length",
		"every: [1h]\ntimezone: Mars/Olympus":                "8.*unknown timezone",
		"every: [1h]\nsize: 90m\ntimezone: Europe/Berlin":    "8.*must be a multiple",
		"every: [1h]\nwatermark: {idle: 0s}":                 "8.*no time at all",
		"every: [1h]\nderive: {start: n_sum}":                `8.*has a column "start"`,
		"every: [1h]\nderive: {sensor: n_sum}":               "8.*sensor",
		"every: [1h]\nderive: {x: n}":                        `8.*"n"`,
		"every: []\nkeep: soon\nwatermark: {scope: nowhere}": "(?s)every is missing.*soon.*nowhere",
	} {
		_, err := sawtile.ParseRollup([]byte(sensorRollup + settings))
		if assert.Error(t, err, settings) {
			assert.Regexp(t, want, err.Error())
		}
	}
	_, err := sawtile.ParseRollup([]byte(`kind: Rollup
name: r
source: {fields: {end: string, ts: timestamp}}
keys: [end]
time: ts
every: [1h]
aggregations:
  - {op: count, windows: [1h]}
  - {op: count, name: revision}
  - {op: count, name: earlier, offset: 1h}`))
	require.Error(t, err)
	assert.Regexp(t, `(?s)4[^\n]*column "end".*8[^\n]*no windows.*9[^\n]*column "revision".*10[^\n]*no offset`, err.Error())
}
