package event

import "encoding/binary"

// AppendKey appends one scalar of a key. Two keys have the same bytes only if they have the same
// values of the same types, and no key is a prefix of another with as many values.
func AppendKey(dst []byte, v Value) []byte {
	dst = append(dst, byte(v.kind))
	if v.kind == String || v.kind == Bytes {
		return append(binary.AppendUvarint(dst, v.bits), v.Text()...)
	}
	return binary.BigEndian.AppendUint64(dst, v.bits)
}
