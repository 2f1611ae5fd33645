package metrics

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sawtile/sawtile/kvstore"
)

// Store returns a store to use in place of the given one, and a collector of the latency, rows and
// errors of its reads and writes. It is a [kvstore.Lister] if the given one is.
func Store(store kvstore.Store) (kvstore.Store, prometheus.Collector) {
	timed := &timedStore{store: store,
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "sawtile_store_call_seconds",
			Help: "Time of one call to the store.", Buckets: prometheus.ExponentialBuckets(50e-6, 2, 18)}, []string{"call"}),
		rows: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "sawtile_store_rows_total",
			Help: "Rows read and written, by result."}, []string{"call", "result"})}
	both := prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		timed.seconds.Collect(out)
		timed.rows.Collect(out)
	})
	timed.reads, timed.writes = timed.meter("read"), timed.meter("apply")
	if lister, ok := store.(kvstore.Lister); ok {
		return struct {
			*timedStore
			kvstore.Lister
		}{timed, lister}, both
	}
	return timed, both
}

type timedStore struct {
	store         kvstore.Store
	seconds       *prometheus.HistogramVec
	rows          *prometheus.CounterVec
	reads, writes callMeter
}

type callMeter struct {
	seconds              prometheus.Observer
	ok, conflict, failed prometheus.Counter
}

func (s *timedStore) meter(call string) callMeter {
	return callMeter{s.seconds.WithLabelValues(call),
		s.rows.WithLabelValues(call, "ok"), s.rows.WithLabelValues(call, "conflict"), s.rows.WithLabelValues(call, "error")}
}

func (m *callMeter) count(err error) {
	switch {
	case err == nil:
		m.ok.Inc()
	case errors.Is(err, kvstore.ErrConflict):
		m.conflict.Inc()
	default:
		m.failed.Inc()
	}
}

func (s *timedStore) Read(ctx context.Context, keys []string) []kvstore.Row {
	start := time.Now()
	rows := s.store.Read(ctx, keys)
	s.reads.seconds.Observe(time.Since(start).Seconds())
	for _, row := range rows {
		s.reads.count(row.Err)
	}
	return rows
}

func (s *timedStore) Apply(ctx context.Context, mutations []kvstore.Mutation) []error {
	start := time.Now()
	errs := s.store.Apply(ctx, mutations)
	s.writes.seconds.Observe(time.Since(start).Seconds())
	for _, err := range errs {
		s.writes.count(err)
	}
	return errs
}
