//go:build !race

package event_test

import (
	"database/sql"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/event"
)

func TestScalarsBindWithoutAllocating(t *testing.T) {
	type purchase struct {
		Card   string
		Amount *float64
		Cents  sql.NullInt64
		TS     time.Time
	}
	schema := event.Schema{field("card", "string"), field("amount", "double"), field("cents", "int"), field("ts", "timestamp"), field("day", "int")}
	binding, err := event.Bind(schema, event.Access("day", func(p purchase) int { return p.TS.Day() }))
	require.NoError(t, err)
	p, row, key := purchase{"c1", new(2.5), sql.NullInt64{Int64: 250, Valid: true}, noon}, make(event.Row, len(schema)), make([]byte, 0, 64)
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		err = binding.Fill(row, &p)
		key = event.AppendKey(event.AppendKey(key[:0], row[0]), row[2])
	}))
	require.NoError(t, err)
}

func TestCommonTextParsesWithoutAllocating(t *testing.T) {
	for spelling, text := range map[string]string{"int": "-12", "double": "1.5", "bool": "true", "unix_ms": "1741608000000", "timestamp": "2025-03-10T12:00:00.5Z"} {
		f := field("x", spelling)
		assert.Zero(t, testing.AllocsPerRun(100, func() { _, _ = f.Parse(text) }), spelling)
	}
}
