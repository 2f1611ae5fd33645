package avrorow

import (
	"fmt"
	"math"
	"math/big"
	"strings"
	"time"

	"github.com/hamba/avro/v2"

	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/decoding"
)

// logical says what a type's numbers or bytes mean. The zero value leaves them as they are.
type logical struct {
	perMilli         int64 // a timestamp's units in a millisecond
	local, date      bool
	uuid, decimal    bool
	precision, scale int
}

// These bound the arithmetic for one decimal. One with a greater scale is only bytes.
const maxDecimalBytes, maxScale = 128, 128

var unitsPerMilli = map[string]int64{"timestamp-millis": 1, "timestamp-micros": 1e3, "timestamp-nanos": 1e6}

func (l *logical) isTime() bool { return l.perMilli != 0 || l.date }

func logicalOf(schema avro.Schema) logical {
	var name string
	if s, ok := schema.(avro.PropertySchema); ok {
		name, _ = s.Prop("logicalType").(string) // one that the parser does not know
	}
	if s, ok := schema.(avro.LogicalTypeSchema); ok && s.Logical() != nil {
		if d, ok := s.Logical().(*avro.DecimalLogicalSchema); ok && d.Scale() <= maxScale {
			return logical{decimal: true, precision: d.Precision(), scale: d.Scale()}
		}
		name = string(s.Logical().Type())
	}
	if fixed, ok := schema.(*avro.FixedSchema); ok {
		return logical{uuid: name == "uuid" && fixed.Size() == 16}
	}
	if schema.Type() == avro.Long {
		unit, local := strings.CutPrefix(name, "local-")
		return logical{perMilli: unitsPerMilli[unit], local: local}
	}
	return logical{date: name == "date" && schema.Type() == avro.Int}
}

// time converts a date or timestamp. An int gets the number as it was written.
func (l *logical) time(n int64, to decoding.Target) (event.Value, error) {
	if to.Type == event.Int {
		return event.IntValue(n), nil
	}
	ms, layout := n, "2006-01-02T15:04:05.999"
	switch {
	case l.date:
		ms, layout = n*86_400_000, time.DateOnly
	case l.perMilli > 1:
		if ms = n / l.perMilli; n%l.perMilli < 0 {
			ms--
		}
	}
	v, err := to.Instant(ms)
	zoned := to.Field.Zone != nil && to.Field.Zone != time.UTC
	if err != nil || (!l.local && !l.date) || (to.Type == event.Timestamp && !zoned) {
		return v, err
	}
	wallClock := event.Field{Type: to.Type, Zone: to.Field.Zone}
	return wallClock.Parse(time.UnixMilli(ms).UTC().Format(layout))
}

// bytes converts the content of bytes or a fixed.
func (l *logical) bytes(b []byte, to decoding.Target) (event.Value, error) {
	switch {
	case l.decimal && to.Type != event.Bytes:
		return l.number(b, to)
	case l.uuid && to.Type == event.String:
		return event.StringValue(fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])), nil
	default:
		return to.Bytes(b)
	}
}

// number converts a decimal, whose digits are a big-endian number in two's complement.
func (l *logical) number(b []byte, to decoding.Target) (event.Value, error) {
	if len(b) == 0 || len(b) > maxDecimalBytes {
		return event.Value{}, fmt.Errorf("a decimal of %d bytes is outside the limit of 1 to %d", len(b), maxDecimalBytes)
	}
	for len(b) > 1 && int8(b[0]) == int8(b[1])>>7 {
		b = b[1:]
	}
	// A double holds both operands exactly, so the quotient is correctly rounded.
	if to.Type == event.Double && len(b) <= 6 && l.scale <= 22 {
		n := int64(int8(b[0]))
		for _, c := range b[1:] {
			n = n<<8 | int64(c)
		}
		return event.DoubleValue(float64(n) / math.Pow10(l.scale)), nil
	}
	n := new(big.Int).SetBytes(b)
	if int8(b[0]) < 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(l.scale)), nil)
	return to.Number(new(big.Rat).SetFrac(n, divisor).FloatString(l.scale))
}
