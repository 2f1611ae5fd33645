package manifest

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sawtile/sawtile"
	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/internal/plan"
	"github.com/sawtile/sawtile/sink/pgsink"
)

const (
	identifyDatabase = `SELECT concat_ws('/', system_identifier, current_database(), current_schema()) FROM pg_control_system()`
	identifyTable    = `SELECT oid::text, coalesce(obj_description(oid, 'pg_class'), '') FROM pg_class WHERE oid = to_regclass($1::text)`
	listColumns      = `SELECT attname::text, format_type(atttypid, NULL), attnotnull AND NOT atthasdef AND attidentity = ''
		FROM pg_attribute WHERE attrelid = to_regclass($1::text) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`
	hasUniqueKey = `SELECT EXISTS (SELECT FROM pg_index, LATERAL (SELECT array_agg(attname::text) AS names FROM pg_attribute
		WHERE attrelid = indrelid AND attnum = ANY ((indkey::int2[])[:indnkeyatts - 1])) k
		WHERE indrelid = to_regclass($1::text) AND indisunique AND indpred IS NULL AND names @> $2::text[] AND names <@ $2::text[])`
)

// table is a rollup's. Its id is its OID, and its mark is its comment.
type table struct {
	pool   *pgxpool.Pool
	name   string
	rollup *plan.Plan
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

func (t *table) look(ctx context.Context, _ *ownership) (sighting, error) {
	seen := sighting{exists: true}
	err := t.pool.QueryRow(ctx, identifyTable, quote(t.name)).Scan(&seen.id, &seen.mark)
	if errors.Is(err, pgx.ErrNoRows) {
		return sighting{}, nil
	}
	return seen, err
}

var sqlTypes = map[event.Type]string{event.String: "text", event.Int: "bigint", event.Double: "double precision",
	event.Bool: "boolean", event.Bytes: "bytea", event.Timestamp: "timestamp with time zone", event.List: "jsonb", event.Map: "jsonb"}

// assess foresees, by reading alone, what [pgsink.Open] will do.
func (t *table) assess(ctx context.Context, seen sighting, _ *ownership) (Action, string, error) {
	columns, keys := t.rollup.RowColumns(), len(t.rollup.KeyColumns)
	for _, c := range columns {
		if len(c.Name) > maxTableBytes {
			return Refuse, fmt.Sprintf("the name of the column %q is longer than PostgreSQL's limit of %d bytes", c.Name, maxTableBytes), nil
		}
	}
	if !seen.exists {
		return Create, "it is missing", nil
	}
	var faults, additions []string
	var name, sqlType string
	var needsValue, unique bool
	has := map[string]bool{}
	rows, _ := t.pool.Query(ctx, listColumns, quote(t.name)) // ForEachRow reports the error
	_, err := pgx.ForEachRow(rows, []any{&name, &sqlType, &needsValue}, func() error {
		if i := columns.Index(name); i < 0 && needsValue {
			faults = append(faults, fmt.Sprintf("its column %q needs a value", name))
		} else if has[name] = true; i >= 0 && sqlType != sqlTypes[columns[i].Type.Kind()] {
			faults = append(faults, fmt.Sprintf("its column %q is %s, not %s", name, sqlType, sqlTypes[columns[i].Type.Kind()]))
		}
		return nil
	})
	for i, c := range columns {
		if isFeature := i >= len(columns)-len(t.rollup.Features); !has[c.Name] && isFeature {
			additions = append(additions, c.Name)
		} else if !has[c.Name] {
			faults = append(faults, fmt.Sprintf("it has no column %q", c.Name))
		}
	}
	key := columns[:keys+2].Names()
	if err = cmp.Or(err, t.pool.QueryRow(ctx, hasUniqueKey, quote(t.name), key).Scan(&unique)); !unique {
		faults = append(faults, "it has no unique key on "+strings.Join(key, ", "))
	}
	switch {
	case faults != nil:
		return Refuse, "it does not fit the rollup: " + strings.Join(faults, "; "), err
	case additions != nil:
		return Update, "it gains the columns " + listSome(additions), err
	}
	return Keep, "", err
}

func (t *table) intend(_ context.Context, earlier string) (string, error) {
	return cmp.Or(earlier, "created by sawtile apply: "+rand.Text()), nil
}

// draft is the name under which the table is built, so that it never has its own without its mark.
func (t *table) draft() string {
	sum := sha256.Sum256([]byte(t.name))
	return fmt.Sprintf("sawtile_%x", sum[:12])
}

func (t *table) dropDraft(ctx context.Context) error {
	_, err := t.pool.Exec(ctx, "DROP TABLE IF EXISTS "+t.draft())
	return err
}

func (t *table) open(ctx context.Context, name string) (*pgsink.Sink, error) {
	return pgsink.Open(ctx, t.pool, name, (*sawtile.Rollup)(plan.NewHandle(t.rollup)))
}

func (t *table) create(ctx context.Context, mark string) (id string, err error) {
	if _, err = t.open(ctx, t.draft()); err == nil {
		err = pgx.BeginFunc(ctx, t.pool, func(tx pgx.Tx) error { return t.publish(ctx, tx, mark, &id) })
	}
	if err != nil {
		_ = t.dropDraft(ctx) // if it stays, the next Apply or Delete finds it
	}
	return id, err
}

func (t *table) publish(ctx context.Context, tx pgx.Tx, mark string, id *string) error {
	var statements string
	const build = `SELECT format('COMMENT ON TABLE %1$I IS %2$L; ALTER TABLE %1$I RENAME TO %3$I', $1::text, $2::text, $3::text)`
	if err := tx.QueryRow(ctx, build, t.draft(), mark, t.name).Scan(&statements); err != nil {
		return err
	}
	if _, err := tx.Exec(ctx, statements); err != nil {
		return err
	}
	return tx.QueryRow(ctx, identifyTable, quote(t.name)).Scan(id, nil)
}

func (t *table) update(ctx context.Context, _ *ownership) error {
	_, err := t.open(ctx, t.name)
	return err
}

// remove checks the id under a lock. It fails, rather than cascade, if a view depends on the table.
func (t *table) remove(ctx context.Context, id string) error {
	return pgx.BeginFunc(ctx, t.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "LOCK TABLE "+quote(t.name)); err != nil {
			return err
		}
		var now string
		if err := tx.QueryRow(ctx, identifyTable, quote(t.name)).Scan(&now, nil); err != nil || now != id {
			return err
		}
		_, err := tx.Exec(ctx, "DROP TABLE "+quote(t.name))
		return err
	})
}
