package protorow

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/decoding"
)

// repeated converts a list or map, of which count records lie among the given ones.
func (w *walker) repeated(m *member, records []byte, count, depth int) {
	for _, i := range m.fields {
		v, err := m.container(records, count, decoding.TargetOf(&w.schema[i]))
		w.set(i, v, err)
	}
	for key, entry := range m.entries {
		value, ok, err := m.lookUp(records, key)
		if w.blameBeneath(m, err); ok {
			w.single(entry, &value, depth+1)
		}
	}
}

func (m *member) container(records []byte, count int, to decoding.Target) (event.Value, error) {
	switch want := to.Type.Kind(); {
	case m.list && want == event.List:
		return m.items(records, count, to.Elem())
	case !m.list && want == event.Map:
		return m.sortedMap(records, count, to.Elem())
	case count == 0:
		return event.Value{}, nil
	case m.list:
		return to.Mismatch("a repeated field")
	default:
		return to.Mismatch("a map")
	}
}

// items takes numbers packed or not, whatever the descriptor says, as every parser must.
func (m *member) items(records []byte, count int, to decoding.Target) (event.Value, error) {
	items := make([]event.Value, 0, count)
	add := func(r *record) error {
		v, err := m.element.value(r, to)
		items = append(items, v)
		return err
	}
	packable := m.element.wire != protowire.BytesType && m.element.wire != protowire.StartGroupType
	for r := range m.each(records) {
		var err error
		if packable && r.wire == protowire.BytesType {
			r.wire = m.element.wire
			for packed := r.bytes; len(packed) > 0 && err == nil; {
				if packed, err = r.readValue(packed, 1); err == nil {
					err = add(&r)
				}
			}
		} else {
			err = add(&r)
		}
		if err != nil {
			return event.Value{}, err
		}
	}
	return event.ListValue(items), nil
}

func (m *member) sortedMap(records []byte, count int, to decoding.Target) (event.Value, error) {
	entries := make([]event.Entry, 0, count)
	for r := range m.each(records) {
		key, value, err := m.entry(&r)
		if err != nil {
			return event.Value{}, err
		}
		v, err := m.element.value(&value, to)
		if err != nil {
			return event.Value{}, err
		}
		entries = append(entries, event.Entry{Key: key, Value: v})
	}
	return decoding.SortedMap(entries), nil
}

// lookUp returns the value of the map's last entry for a key.
func (m *member) lookUp(records []byte, want string) (last record, ok bool, err error) {
	for r := range m.each(records) {
		key, value, err := m.entry(&r)
		if err != nil {
			return record{}, false, err
		}
		if key == want {
			last, ok = value, true
		}
	}
	return last, ok, nil
}

func (m *member) entry(r *record) (key string, value record, err error) {
	if err = mapEntry.check(r); err != nil {
		return "", value, err
	}
	first, value, err := pair(r.bytes)
	if err == nil {
		key, err = m.key.key(&first)
	}
	return key, value, err
}
