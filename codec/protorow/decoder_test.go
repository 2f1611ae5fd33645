package protorow_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/sawtile/sawtile/codec/protorow"
	"github.com/sawtile/sawtile/event"
)

func read(t testing.TB, name string) []byte {
	b, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return b
}

func find(t testing.TB, name string) protoreflect.MessageDescriptor {
	message, err := protorow.FindMessage(read(t, "shop.binpb"), name)
	require.NoError(t, err)
	return message
}

// declare reads fields written as path:type.
func declare(fields string) (schema event.Schema) {
	for field := range strings.FieldsSeq(fields) {
		name, as, _ := strings.Cut(field, ":")
		typ, unit, _ := event.ParseType(as)
		schema = append(schema, event.Field{Name: name, Type: typ, Unit: unit})
	}
	return schema
}

func decode(t testing.TB, writer string, message []byte, fields string) (string, error) {
	schema := declare(fields)
	decoder, err := protorow.NewDecoder(find(t, writer), schema)
	require.NoError(t, err)
	row := make(event.Row, len(schema))
	err = decoder.Decode(message, row)
	return fmt.Sprint(row), err
}

func TestProducerReordersAddsAndDropsFields(t *testing.T) {
	const fields = "card:string ts:timestamp cents:int merchant.country:string merchant.rating:double channel:string tags:list<string>"
	got, err := decode(t, "shop.Purchase", read(t, "first.bin"), fields)
	require.NoError(t, err)
	assert.Equal(t, `[c42 2025-03-10T10:00:00.123Z -1250 CH 4.5 SHOP ["gift","né"]]`, got)

	got, err = decode(t, "shop.later.Events.Purchase", read(t, "later.bin"), fields)
	require.NoError(t, err)
	assert.Equal(t, `[c42 2025-03-10T10:00:00.123Z -1250 CH null SHOP null]`, got)
}

func TestConversionsAndPresence(t *testing.T) {
	for _, c := range []struct{ field, written, absent string }{
		{"i32:int", "-1", "0"},
		{"u32:int", "4294967295", "0"},
		{"u64:string", "18446744073709551615", "0"},
		{"s64:int", "-9223372036854775808", "0"},
		{"f32:int", "4294967295", "0"},
		{"sf32:int", "-2", "0"},
		{"sf64:unix_us", "1969-12-31T23:59:59.999Z", "1970-01-01T00:00:00Z"},
		{"flag:bool", "true", "false"},
		{"blob:bytes", "AP8=", ""},
		{"level:string", "7", "LOW"},
		{"again.again.level:string", "HIGH", "null"},
		{"again.again.level:int", "1", "null"},
		{"again.i32:int", "0", "null"},
		{"maybe:int", "0", "null"},
		{"voucher:int", "0", "null"},
		{"iban:string", "null", "null"},
		{"packed:list<int>", "[-1,2]", "[]"},
		{"unpacked:list<double>", "[0.5,null]", "[]"},
		{"counts:map<int>", `{"a":0,"b.c":2}`, "{}"},
		{"counts.b.c:int", "2", "null"},
		{"branches.-4.country:string", "FR", "null"},
		{"wrapped:int", "0", "null"},
		{"note:string", "hi", "null"},
		{"seen:list<timestamp>", `["1969-12-31T23:59:59.999Z","1970-01-01T00:00:00Z"]`, "[]"},
		{"took:double", "-1.5", "null"},
	} {
		for want, message := range map[*string][]byte{&c.written: read(t, "types.bin"), &c.absent: nil} {
			got, err := decode(t, "shop.Types", message, c.field)
			require.NoError(t, err, c.field)
			assert.Equal(t, "["+*want+"]", got, c.field)
		}
	}
}

func TestProto2(t *testing.T) {
	message := append(read(t, "legacy.bin"), 4<<3|2, 2, 3, 4) // and two more codes, packed
	got, err := decode(t, "shop.Legacy", message, "cents:int card.id:string codes:list<int>")
	require.NoError(t, err)
	assert.Equal(t, "[null c42 [1,2,3,4]]", got)
}

func TestLaterRecordsReplaceExtendAndDisplace(t *testing.T) {
	const country, rating, voucher = "\x7a\x04\x0a\x02CH", "\x7a\x05\x15\x00\x00\x90\x40", "\x70\x01"
	const fields = "partner.country:string partner.rating:double i32:int counts:map<int>"
	for message, want := range map[string]string{
		country + "\x08\x01" + rating + "\x08\x02":      "[CH 4.5 2 {}]",
		country + voucher:                               "[null null 0 {}]",
		country + voucher + rating:                      "[ 4.5 0 {}]",
		"\x92\x01\x02\x10\x01" + "\x92\x01\x02\x10\x02": `[null null 0 {"":2}]`,
	} {
		got, err := decode(t, "shop.Types", []byte(message), fields)
		require.NoError(t, err)
		assert.Equal(t, want, got, "%q", message)
	}
}

func TestAWrongFieldCostsNoOther(t *testing.T) {
	for _, c := range []struct{ field, more, want string }{
		{"u64:int", "", "does not fit in a 64-bit int"},
		{"blob:string", "", "not UTF-8"},
		{"packed:int", "", "got a repeated field, want int"},
		{"again:string", "", "got a message, want string"},
		{"u32:timestamp", "", "unix_ms"},
		{"u32:int", "\x12\x00", "wire type 2"},
		{"partner.country:string", "\x7a\x02\x0a\x09", "cut short"},
		{"packed:list<int>", "\x82\x01\x01\x80", "cut short"},
		{"counts.a:int", "\x92\x01\x01\x0a", "cut short"},
		{"seen:list<timestamp>", "\xb2\x01\x07\x08\x80\x80\x80\x80\x80\x20", "years 1 to 9999"},
		{"seen:list<timestamp>", "\xb2\x01\x06\x10\x80\x94\xeb\xdc\x03", "nanos"},
	} {
		got, err := decode(t, "shop.Types", append(read(t, "types.bin"), c.more...), c.field+" note:string")
		var fault *event.FieldError
		require.ErrorAs(t, err, &fault, c.field)
		assert.Equal(t, declare(c.field)[0].Name, fault.Field)
		assert.ErrorContains(t, err, c.want)
		assert.Equal(t, "[null hi]", got)
	}
}

func TestBadInput(t *testing.T) {
	for want, message := range map[string][]byte{
		"cut short":             protowire.AppendVarint([]byte{10<<3 | 2}, 1<<40),
		"field number 0":        {0, 0, 0, 0, 1},
		"stray wire type 4":     {1<<3 | 4},
		"more than 64 bits":     slices.Repeat([]byte{0xff}, 11),
		"deeper than the limit": slices.Repeat([]byte{1<<3 | 3}, protorow.MaxBytes),
		"longer than the limit": make([]byte, protorow.MaxBytes+1),
	} {
		_, err := decode(t, "shop.Types", message, "blob:bytes")
		assert.ErrorContains(t, err, want)
	}
}

func TestTruncationsAreRefusedAsByTheOfficialParser(t *testing.T) {
	whole := read(t, "types.bin")
	for n := range whole {
		_, err := decode(t, "shop.Types", whole[:n], "i32:int")
		official := proto.Unmarshal(whole[:n], dynamicpb.NewMessage(find(t, "shop.Types")))
		assert.Equal(t, official != nil, err != nil, "at %d: %v", n, err)
	}
}

func TestFields(t *testing.T) {
	fields, err := protorow.Fields(find(t, "shop.Types"))
	require.NoError(t, err)
	var got []string
	for _, f := range fields[7:] {
		got = append(got, strings.TrimSuffix(fmt.Sprintf("%s:%s:%s", f.Name, f.Type, f.From), ":"))
	}
	assert.Equal(t, strings.Fields(`ratio:double flag:bool blob:bytes level:string maybe:int iban:string voucher:int
		partner_country:string:partner.country partner_rating:double:partner.rating packed:list<int> unpacked:list<double>
		counts:map<int> wrapped:int note:string seen:list<timestamp> took:double`), got)
}

func TestFindMessageSaysWhatIsWrong(t *testing.T) {
	_, err := protorow.FindMessage(read(t, "shop.binpb"), "Purchase")
	assert.ErrorContains(t, err, "with its package")
	_, err = protorow.FindMessage(read(t, "first.proto"), "shop.Purchase")
	assert.ErrorContains(t, err, "not a descriptor set")
}

// FuzzDecode holds the decoder to the official parser: a message and its canonical form are one row.
func FuzzDecode(f *testing.F) {
	writer := find(f, "shop.Types")
	schema, err := protorow.Fields(writer)
	require.NoError(f, err)
	schema[schema.Index("u64")].Type = event.String
	schema = append(schema, declare("again.again.level:string counts.a:int branches.-4.country:string")...)
	decoder, err := protorow.NewDecoder(writer, schema)
	require.NoError(f, err)
	f.Add(read(f, "types.bin"))
	f.Fuzz(func(t *testing.T, message []byte) {
		row, again := make(event.Row, len(schema)), make(event.Row, len(schema))
		if decoder.Decode(message, row) != nil {
			return
		}
		require.NoError(t, schema.Check(row))
		official := dynamicpb.NewMessage(writer)
		if (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(message, official) != nil {
			return // it also looks at what no field names
		}
		canonical, err := proto.Marshal(official)
		require.NoError(t, err)
		require.NoError(t, decoder.Decode(canonical, again))
		require.Equal(t, fmt.Sprint(again), fmt.Sprint(row))
	})
}
