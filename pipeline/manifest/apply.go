package manifest

import (
	"context"
	"errors"
	"slices"

	"github.com/sawtile/sawtile/kvstore"
)

// Apply carries out [Manifest.Plan] and returns it. If anything is refused, nothing is touched. It
// removes nothing. After a failure or a crash, call it again; any number of calls may run at once.
func (m *Manifest) Apply(ctx context.Context) ([]Change, error) {
	changes, err := m.Plan(ctx)
	if err != nil {
		return changes, err
	}
	for _, d := range m.pipelines {
		if !slices.ContainsFunc(changes, func(c Change) bool { return c.Pipeline == d.name && c.Action != Keep }) {
			continue
		}
		if err := d.visit(ctx, writing, func(s *site) error { return s.apply(ctx) }); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

func (s *site) apply(ctx context.Context) error {
	for _, n := range s.needs() {
		var made string
		if err := s.withRecord(ctx, n.identity, func(record *ownership) error { return s.provide(ctx, n, record, &made) }); err != nil {
			return err
		}
	}
	return nil
}

// withRecord calls change with a resource's record, and again with a fresh one after each conflict.
func (s *site) withRecord(ctx context.Context, of identity, change func(*ownership) error) error {
	for {
		records, err := readOwners(ctx, s.store)
		if err == nil {
			err = change(new(records[of]))
		}
		if !errors.Is(err, kvstore.ErrConflict) {
			return of.failed(err)
		}
	}
}

// provide makes a resource exist, fit, and have the pipeline among its owners. made keeps the id of
// what it has created from one attempt to the next.
func (s *site) provide(ctx context.Context, n need, record *ownership, made *string) error {
	if record.state == deleting {
		return errors.New(beingDeleted(record))
	}
	record.owners = slices.Sorted(slices.Values(append(record.others(s.name), s.name)))
	seen, err := n.look(ctx, record)
	if err == nil && !seen.exists && *made == "" {
		seen, err = s.create(ctx, n, record, made)
	} else if !seen.exists {
		seen = sighting{exists: true, id: *made} // a broker has yet to hear of it
	}
	if err != nil {
		return err
	}
	if record.made(seen) || *made != "" && seen.id == *made {
		record.state = created
	} else {
		record.state, record.mark = found, ""
	}
	record.id = seen.id
	if err := n.update(ctx, record); err != nil {
		return err
	}
	return record.write(ctx, s.store, n.identity)
}

// create records the intent first, so that whatever comes of it can be told from another's work.
func (s *site) create(ctx context.Context, n need, record *ownership, made *string) (_ sighting, err error) {
	if record.mark, err = n.intend(ctx, record.mark); err != nil {
		return sighting{}, err
	}
	record.state, record.id, record.traits = creating, "", nil
	if err := record.write(ctx, s.store, n.identity); err != nil {
		return sighting{}, err
	}
	id, failure := n.create(ctx, record.mark)
	if failure == nil {
		*made = id
		return sighting{true, id, record.mark}, nil
	}
	// The answer may have been lost, or another may have been quicker.
	if seen, err := n.look(ctx, record); err == nil && seen.exists {
		return seen, nil
	}
	return sighting{}, failure
}
