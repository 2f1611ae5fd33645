package protorow

import (
	"cmp"
	"iter"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/decoding"
)

const (
	// MaxBytes is the length of the longest message.
	MaxBytes = decoding.MaxBytes
	// MaxDepth is how deep a path may lead, and groups may nest. A nested message that no path
	// leads into is passed over unread.
	MaxDepth = decoding.MaxDepth
)

// Decoder decodes messages of one type. It is safe for concurrent use.
type Decoder struct {
	schema event.Schema
	plan   *plan
}

// NewDecoder returns a decoder of messages of the writer's type into rows of schema. A field whose
// type does not suit the writer's is no error here: it is one in each message that has a value for it.
func NewDecoder(writer protoreflect.MessageDescriptor, schema event.Schema) (*Decoder, error) {
	root, err := decoding.Paths(schema)
	if err != nil {
		return nil, err
	}
	return &Decoder{schema: slices.Clone(schema), plan: newPlan(writer, root)}, nil
}

// Decode sets row, which has one place for each field, from a message. If only fields are at fault
// they are null, the others are set, and the error wraps an [*event.FieldError] for each. After
// any other error row is unspecified.
func (d *Decoder) Decode(message []byte, row event.Row) error {
	if len(message) > MaxBytes {
		return decoding.ErrTooLong
	}
	if err := decoding.CheckRow(d.schema, row); err != nil {
		return err
	}
	clear(row)
	w := walker{schema: d.schema, row: row}
	if err := w.message(d.plan, message, 1); err != nil {
		return err
	}
	return w.faults.Err()
}

// walker follows a plan through one message.
type walker struct {
	schema event.Schema
	row    event.Row
	faults decoding.Faults
}

// found says where a member's records lie in a message, from the first to the end of the last.
type found struct{ start, end, count int32 }

// message finds the members first and converts them afterwards, since a later record can
// replace, extend or displace an earlier one.
func (w *walker) message(p *plan, b []byte, depth int) (err error) {
	var few [32]found
	members := few[:min(len(p.members), len(few))]
	if len(p.members) > len(few) {
		members = make([]found, len(p.members))
	}
	for rest := b; len(rest) > 0; {
		var r record
		start := len(b) - len(rest)
		if rest, err = r.read(rest, depth); err != nil {
			return err
		}
		if i := p.find(r.number); i >= 0 {
			f := &members[i]
			if f.count++; f.count == 1 {
				f.start = int32(start)
			}
			f.end = int32(len(b) - len(rest))
			for _, rival := range p.members[i].rivals {
				members[rival] = found{}
			}
		}
	}
	for i, f := range members {
		switch m, records := &p.members[i], b[f.start:f.end]; {
		case m.list || m.key != nil:
			w.repeated(m, records, int(f.count), depth)
		case f.count > 0 || m.zeroed:
			r := m.merge(records)
			w.single(m, &r, depth)
		}
	}
	return nil
}

// merge returns the last of a member's records. Those of a message add up.
func (m *member) merge(records []byte) (last record) {
	var joined []byte
	for r := range m.each(records) {
		if last.number != 0 && m.element.kind == protoreflect.MessageKind {
			if joined == nil {
				joined = append(joined, last.bytes...)
			}
			joined = append(joined, r.bytes...)
			r.bytes = joined
		}
		last = r
	}
	return last
}

// each yields the member's own among records, which have been read once without an error.
func (m *member) each(records []byte) iter.Seq[record] {
	return func(yield func(record) bool) {
		for len(records) > 0 {
			var r record
			if records, _ = r.read(records, 1); r.number == m.number && !yield(r) {
				return
			}
		}
	}
}

func (w *walker) single(m *member, r *record, depth int) {
	for _, i := range m.fields {
		v, err := m.element.value(r, decoding.TargetOf(&w.schema[i]))
		w.set(i, v, err)
	}
	if m.nested != nil {
		err := cmp.Or(m.unknown, m.element.check(r))
		if err == nil {
			err = w.message(m.nested, r.bytes, depth+1)
		}
		w.blameBeneath(m, err)
	}
}

func (w *walker) set(i int, v event.Value, err error) {
	if w.row[i] = v; err != nil {
		w.faults.Set(w.schema, w.row, i, err)
	}
}

// blameBeneath keeps damage inside a member from the fields that would never have looked there.
func (w *walker) blameBeneath(m *member, err error) {
	if err != nil {
		for _, i := range m.beneath {
			w.faults.Set(w.schema, w.row, i, err)
		}
	}
}
