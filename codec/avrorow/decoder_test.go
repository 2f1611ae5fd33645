package avrorow_test

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/codec/avrorow"
	"github.com/sawtile/sawtile/event"
)

type fixture struct{ Schema, Fingerprint, Hex string }

func fixtures(t testing.TB) (all map[string]fixture) {
	text, err := os.ReadFile("testdata/fastavro.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &all))
	return all
}

func (f fixture) bytes() []byte {
	b, _ := hex.DecodeString(f.Hex)
	return b
}

func parse(t testing.TB, writer string) *avrorow.Schema {
	parsed, err := avrorow.ParseSchema(writer)
	require.NoError(t, err)
	return parsed
}

func decode(t testing.TB, writer string, message []byte, schema ...event.Field) (string, error) {
	decoder, err := avrorow.NewDecoder(parse(t, writer), schema)
	require.NoError(t, err)
	row := make(event.Row, len(schema))
	err = decoder.Decode(message, row)
	return fmt.Sprint(row), err
}

var purchase = event.Schema{
	{Name: "card", Type: event.String},
	{Name: "ts", Type: event.Timestamp},
	{Name: "cents", Type: event.Int},
	{Name: "country", Type: event.String, From: "merchant.country"},
	{Name: "rating", Type: event.Double, From: "merchant.rating"},
	{Name: "channel", Type: event.String},
	{Name: "tags", Type: event.ListOf(event.String)},
}

func TestProducerReordersAddsAndDropsFields(t *testing.T) {
	for name, want := range map[string]string{
		"first": `[c42 2025-03-10T10:00:00.123Z -1250 CH 4.5 SHOP ["gift","né"]]`,
		"later": `[c42 2025-03-10T10:00:00.123Z -1250 CH null SHOP null]`,
	} {
		f := fixtures(t)[name]
		got, err := decode(t, f.Schema, f.bytes(), purchase...)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestConversions(t *testing.T) {
	zurich, err := time.LoadLocation("Europe/Zurich")
	require.NoError(t, err)
	f := fixtures(t)["types"]
	for _, c := range []struct{ from, as, want, fault string }{
		{"flag", "bool", "true", ""},
		{"flag", "int", "null", "got a bool, want int"},
		{"ratio", "double", "0.1", ""},
		{"ratio", "int", "null", "is not an int"},
		{"ratio", "unix_s", "1970-01-01T00:00:00.1Z", ""},
		{"blob", "bytes", "AP8=", ""},
		{"blob", "string", "null", "not UTF-8"},
		{"blob", "double", "null", "got bytes, want double"},
		{"day", "timestamp", "1969-12-30T23:00:00Z", ""},
		{"day", "string", "1969-12-31", ""},
		{"early", "timestamp", "1969-12-31T23:59:59.999Z", ""},
		{"early", "unix_s", "1969-12-31T23:59:59.999Z", ""},
		{"early", "int", "-1", ""},
		{"wall", "timestamp", "2025-07-01T10:00:00Z", ""},
		{"price", "double", "-19.99", ""},
		{"price", "int", "null", "is not an int"},
		{"huge", "string", "-12345678901234567890.1234", ""},
		{"id", "string", "00010203-0405-0607-0809-0a0b0c0d0e0f", ""},
		{"counts", "map<int>", `{"a":null,"b.c":2}`, ""},
		{"counts", "map<bytes>", "null", "got a number, want bytes"},
		{"counts", "list<int>", "null", "got an Avro map, want list<int>"},
		{"counts.b.c", "string", "2", ""},
		{"counts.z", "int", "null", ""},
		{"either", "unix_s", "1970-01-01T00:00:03Z", ""},
		{"either", "timestamp", "null", "unix_ms"},
		{"mixed", "int", "17", ""},
	} {
		typ, unit, _ := event.ParseType(c.as)
		// The second field shows that a fault in the first costs no other.
		got, err := decode(t, f.Schema, f.bytes(),
			event.Field{Name: "x", From: c.from, Type: typ, Unit: unit, Zone: zurich}, event.Field{Name: "mixed", Type: event.String})
		assert.Equal(t, "["+c.want+" 17]", got, c)
		if c.fault == "" {
			assert.NoError(t, err, c)
			continue
		}
		var fault *event.FieldError
		require.ErrorAs(t, err, &fault, c)
		assert.Equal(t, "x", fault.Field)
		assert.ErrorContains(t, err, c.fault)
	}
}

func TestFingerprintsAreFastavros(t *testing.T) {
	for name, f := range fixtures(t) {
		assert.Equal(t, f.Fingerprint, hex.EncodeToString(binary.LittleEndian.AppendUint64(nil, parse(t, f.Schema).Fingerprint())), name)
	}
}

func TestFields(t *testing.T) {
	for writer, want := range map[string]string{
		fixtures(t)["later"].Schema: "merchant_country:string:merchant.country merchant_rating:double:merchant.rating " +
			"cents:int: ts:timestamp: channel:string: card:string: ",
		fixtures(t)["types"].Schema: "flag:bool: ratio:double: blob:bytes: day:timestamp: early:timestamp: wall:timestamp: " +
			"price:double: huge:double: id:string: again:string: counts:map<int>: either:double: ",
		`"string"`: "value:string: ",
		`{"type":"record","name":"R","fields":[{"name":"self","type":["null","R"]},
			{"name":"a","type":{"type":"record","name":"A","fields":[{"name":"b","type":"int"}]}},
			{"name":"a_b","type":["null","string"],"default":"not the first branch"}]}`: "a_b_:int:a.b a_b:string: ",
	} {
		fields, err := parse(t, writer).Fields()
		require.NoError(t, err)
		got := ""
		for _, f := range fields {
			got += fmt.Sprintf("%s:%s:%s ", f.Name, f.Type, f.From)
		}
		assert.Equal(t, want, got)
	}
}

func TestDecodeNextGoesOnAfterAWrongField(t *testing.T) {
	decoder, err := avrorow.NewDecoder(parse(t, `"string"`), event.Schema{{Name: "value", Type: event.Int}})
	require.NoError(t, err)
	row := make(event.Row, 1)
	rest, err := decoder.DecodeNext([]byte("\x02x\x027"), row)
	require.ErrorContains(t, err, `field "value"`)
	rest, err = decoder.DecodeNext(rest, row)
	require.NoError(t, err)
	assert.Empty(t, rest)
	assert.Equal(t, int64(7), row[0].Int())
}

func TestBlocksWithLengths(t *testing.T) {
	got, err := decode(t, `{"type":"array","items":"int"}`, []byte{3, 4, 2, 4, 2, 6, 0}, event.Field{Name: "value", Type: event.ListOf(event.Int)})
	require.NoError(t, err)
	assert.Equal(t, "[[1,2,3]]", got)
}

func TestUnionOfReferencedRecords(t *testing.T) {
	writer, err := avrorow.ParseSchema(`["a.Sale","a.Refund"]`,
		`{"type":"record","name":"a.Sale","fields":[{"name":"cents","type":"int"}]}`,
		`{"type":"record","name":"a.Refund","fields":[{"name":"of","type":"Sale"},{"name":"cents","type":"long"}]}`)
	require.NoError(t, err)
	decoder, err := avrorow.NewDecoder(writer, event.Schema{{Name: "cents", Type: event.Int}, {Name: "of.cents", Type: event.Int}})
	require.NoError(t, err)
	row := make(event.Row, 2)
	require.NoError(t, decoder.Decode([]byte{2, 10, 4}, row))
	assert.Equal(t, "[2 5]", fmt.Sprint(row))
	require.NoError(t, decoder.Decode([]byte{0, 10}, row))
	assert.Equal(t, "[5 null]", fmt.Sprint(row))
}

func TestEveryTruncationIsRefused(t *testing.T) {
	for name, f := range fixtures(t) {
		for n := range f.bytes() {
			_, err := decode(t, f.Schema, f.bytes()[:n], purchase...)
			assert.ErrorContains(t, err, "cut short", "%s at %d", name, n)
		}
	}
}

func TestBadInput(t *testing.T) {
	huge := binary.AppendVarint(nil, 1<<40)
	for _, c := range []struct {
		writer, as string
		message    []byte
		want       string
	}{
		{`"string"`, "string", huge, "needs 1099511627776 bytes"},
		{`"bytes"`, "bytes", []byte{1}, "needs -1 bytes"},
		{`{"type":"array","items":"long"}`, "list<int>", huge, "count of 1099511627776"},
		{`{"type":"array","items":"null"}`, "list<int>", huge, "count of 1099511627776"},
		{`{"type":"array","items":"long"}`, "list<int>", append(binary.AppendVarint(nil, -1<<63), 0), "count of"},
		{`{"type":"map","values":"null"}`, "map<int>", []byte{100, 0}, "count of 50"},
		{`{"type":"fixed","name":"F","size":1099511627776}`, "bytes", nil, "needs 1099511627776 bytes"},
		{`["null","long"]`, "int", []byte{4}, "index 2"},
		{`"long"`, "int", slices.Repeat([]byte{0xff}, 11), "too large"},
		{`"long"`, "int", []byte{2, 2}, "1 bytes follow"},
		{`"long"`, "int", make([]byte, avrorow.MaxBytes+1), "longer than the limit"},
		{`{"type":"record","name":"R","fields":[{"name":"value","type":"R"},{"name":"b","type":"R"}]}`, "int", nil, "deeper than the limit"},
	} {
		typ, _, _ := event.ParseType(c.as)
		for _, name := range []string{"value", "undeclared"} {
			_, err := decode(t, c.writer, c.message, event.Field{Name: name, Type: typ})
			assert.ErrorContains(t, err, c.want, "%s as %s", c.writer, name)
		}
	}
}

func TestAListOfNullsIsBounded(t *testing.T) {
	nulls := func(n int64) error {
		_, err := decode(t, `{"type":"array","items":"null"}`, append(binary.AppendVarint(nil, n), 0), event.Field{Name: "value", Type: event.ListOf(event.Int)})
		return err
	}
	assert.NoError(t, nulls(1024))
	assert.ErrorContains(t, nulls(1025), "limit of 1024 items")
}

func TestRecordsThatDoubleAtEachLevel(t *testing.T) {
	writer := `{"type":"record","name":"R0","fields":[]}`
	for i := 1; i < 50; i++ {
		writer = fmt.Sprintf(`{"type":"record","name":"R%d","fields":[{"name":"a","type":%s},{"name":"b","type":"R%d"}]}`, i, writer, i-1)
	}
	_, err := decode(t, writer, nil, purchase...)
	require.NoError(t, err)
	_, err = parse(t, writer).Fields()
	assert.ErrorContains(t, err, "more than the limit")
}

func FuzzDecode(f *testing.F) {
	for _, c := range fixtures(f) {
		f.Add(c.Schema, c.bytes())
	}
	f.Fuzz(func(t *testing.T, text string, message []byte) {
		writer, err := avrorow.ParseSchema(text)
		if err != nil {
			return
		}
		schema, _ := writer.Fields()
		schema = append(schema, purchase...)
		decoder, err := avrorow.NewDecoder(writer, schema)
		require.NoError(t, err)
		row := make(event.Row, len(schema))
		if rest, err := decoder.DecodeNext(message, row); err == nil || rest != nil {
			require.NoError(t, schema.Check(row))
		}
	})
}
