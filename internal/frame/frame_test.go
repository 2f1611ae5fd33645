package frame_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/internal/frame"
)

// The wanted values were computed by fastavro, which prints the bytes least significant first.
func TestFingerprintIsAvrosAndIsWrittenLittleEndian(t *testing.T) {
	_, fingerprint, err := frame.Parse(`{"type": "int", "doc": "no part of the canonical form"}`)
	require.NoError(t, err)
	assert.Equal(t, uint64(0x7275d51a3f395c8f), fingerprint)
	assert.Equal(t, "\x01\xc3\x01\x8f\x5c\x39\x3f\x1a\xd5\x75\x72", string(frame.Begin(nil, fingerprint)))
}

func TestChecksumIsCRC32COfTheFrameAlone(t *testing.T) {
	assert.Equal(t, uint32(0xe3069283), frame.Checksum(frame.End([]byte("before123456789"), len("before"))))
}

func TestOpenNoticesEveryFlippedBitAndEveryCut(t *testing.T) {
	whole := frame.End(append(frame.Begin(nil, 42), "value"...), 0)
	fingerprint, value, err := frame.Open(whole)
	require.NoError(t, err)
	assert.Equal(t, []any{uint64(42), "value"}, []any{fingerprint, string(value)})
	for i := range whole {
		_, _, err := frame.Open(whole[:i])
		assert.ErrorIs(t, err, frame.ErrDamaged, "cut at %d", i)
		for bit := range 8 {
			flipped := slices.Clone(whole)
			flipped[i] ^= 1 << bit
			_, _, err := frame.Open(flipped)
			assert.ErrorIs(t, err, frame.ErrDamaged, "bit %d of byte %d", bit, i)
		}
	}
}

func TestOpenJudgesTheHeaderOnceTheChecksumHolds(t *testing.T) {
	for content, want := range map[string]error{
		"\x02":                 frame.ErrNewer,
		"\x00\xc3\x0112345678": frame.ErrDamaged,
		"\x01\xc3\x0212345678": frame.ErrDamaged,
		"\x01\xc3\x011234567":  frame.ErrDamaged,
		"":                     frame.ErrDamaged,
	} {
		_, _, err := frame.Open(frame.End([]byte(content), 0))
		assert.ErrorIs(t, err, want, "%q", content)
	}
}

func TestPrimitivesHaveAvrosBytes(t *testing.T) {
	longs := []int64{0, -1, 1, -64, 64}
	encoded := frame.AppendBytes(frame.AppendBool(frame.AppendArray(nil, longs, frame.AppendLong), true), "foo")
	require.Equal(t, "\x0a\x00\x01\x02\x7f\x80\x01\x00"+"\x01"+"\x06foo", string(encoded))

	r := frame.Reader{Rest: encoded}
	var got []int64
	r.Array(func() { got = append(got, r.Long()) })
	assert.Equal(t, longs, got)
	assert.True(t, r.Bool())
	assert.Equal(t, "foo", string(r.Bytes()))
	assert.NoError(t, r.Finish())
}

func TestReaderRefusesWhatDoesNotFit(t *testing.T) {
	huge := string(frame.AppendLong(nil, math.MaxInt64))
	readLongs := func(r *frame.Reader) { r.Array(func() { r.Long() }) }
	for name, c := range map[string]struct {
		input string
		read  func(*frame.Reader)
	}{
		"unfinished long":  {"\x80", func(r *frame.Reader) { r.Long() }},
		"boolean of 2":     {"\x02", func(r *frame.Reader) { r.Bool() }},
		"no boolean":       {"", func(r *frame.Reader) { r.Bool() }},
		"huge length":      {huge + "abc", func(r *frame.Reader) { r.Bytes() }},
		"negative length":  {"\x01abc", func(r *frame.Reader) { r.Bytes() }},
		"huge count":       {huge + "\x00", readLongs},
		"unfinished array": {"\x02\x02", readLongs},
		"items of no size": {"\x02\x00", func(r *frame.Reader) { r.Array(func() {}) }},
		"bytes left over":  {"\x00\x00", readLongs},
	} {
		r := frame.Reader{Rest: []byte(c.input)}
		c.read(&r)
		assert.ErrorIs(t, r.Finish(), frame.ErrDamaged, name)
		assert.Zero(t, r.Long(), name)
	}
}
