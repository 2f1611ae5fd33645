package pgsink

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/sawtile/sawtile/event"
)

// maxNameBytes is where PostgreSQL would silently cut a name short.
const maxNameBytes = 63

// table writes the SQL for a rollup's table.
type table struct {
	name string
	// columns holds the keys, then window, start, end and revision, then the features.
	columns event.Schema
	keys    int
}

func newTable(name string, columns event.Schema) (table, error) {
	if name == "" || len(name) > maxNameBytes || strings.Contains(name, "\x00") || !utf8.ValidString(name) {
		return table{}, fmt.Errorf("a name is 1 to %d bytes of UTF-8 without NUL", maxNameBytes)
	}
	for _, c := range columns {
		if len(c.Name) > maxNameBytes {
			return table{}, fmt.Errorf("the name of the column %q is longer than PostgreSQL's limit of %d bytes; give it a shorter one in the definition", c.Name, maxNameBytes)
		}
	}
	return table{name, columns, columns.Index("window")}, nil
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

// sqlType is spelled as format_type does.
func sqlType(t event.Type) string {
	if !t.IsScalar() {
		return "jsonb"
	}
	return [...]string{event.String: "text", event.Int: "bigint", event.Double: "double precision",
		event.Bool: "boolean", event.Bytes: "bytea", event.Timestamp: "timestamp with time zone"}[t]
}

func list(columns event.Schema, item func(i int, quotedName string) string) string {
	items := make([]string, len(columns))
	for i, c := range columns {
		items[i] = item(i, quote(c.Name))
	}
	return strings.Join(items, ", ")
}

func names(columns event.Schema) string {
	return list(columns, func(_ int, name string) string { return name })
}

// identity lists the keys, window and start.
func (t table) identity() string { return names(t.columns[:t.keys+2]) }

func (t table) isFeature(column int) bool { return column >= t.keys+4 }

func (t table) declare(column int, quotedName string) string {
	declaration := quotedName + " " + sqlType(t.columns[column].Type)
	if !t.isFeature(column) {
		declaration += " NOT NULL"
	}
	return declaration
}

// upsert takes an array for each column. A statement may change a row only once, so it picks
// the highest revision. Its order is also that of the locks, so two cannot deadlock.
func (t table) upsert() string {
	arrays := list(t.columns, func(i int, name string) string {
		return fmt.Sprintf("unnest($%d::%s[]) AS %s", i+1, sqlType(t.columns[i].Type), name)
	})
	updates := list(t.columns[t.keys+2:], func(_ int, name string) string { return name + " = excluded." + name })
	return fmt.Sprintf(`INSERT INTO %[1]s AS kept (%[2]s)
		SELECT DISTINCT ON (%[3]s) * FROM (SELECT %[4]s) batch ORDER BY %[3]s, revision DESC
		ON CONFLICT (%[3]s) DO UPDATE SET %[5]s WHERE excluded.revision >= kept.revision`,
		quote(t.name), names(t.columns), t.identity(), arrays, updates)
}

const describeColumns = `SELECT attname::text, format_type(atttypid, NULL), attnotnull AND NOT atthasdef AND attidentity = ''
	FROM pg_attribute WHERE attrelid = to_regclass($1::text) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`

type existingColumn struct {
	Name, Type string
	// NeedsValue is set if the column refuses null and has no default.
	NeedsValue bool
}

// changeFrom returns the statement, if one is needed, that makes a table with those columns fit.
func (t table) changeFrom(existing []existingColumn) (string, error) {
	if len(existing) == 0 {
		return fmt.Sprintf("CREATE TABLE %s (%s, PRIMARY KEY (%s))", quote(t.name), list(t.columns, t.declare), t.identity()), nil
	}
	var faults, additions []string
	for _, e := range existing {
		if i := t.columns.Index(e.Name); i < 0 && e.NeedsValue {
			faults = append(faults, fmt.Sprintf("the column %q needs a value, and the rollup has none for it", e.Name))
		} else if i >= 0 && e.Type != sqlType(t.columns[i].Type) {
			faults = append(faults, fmt.Sprintf("the column %q is %s, and the rollup's is %s", e.Name, e.Type, sqlType(t.columns[i].Type)))
		}
	}
	for i, c := range t.columns {
		switch {
		case slices.ContainsFunc(existing, func(e existingColumn) bool { return e.Name == c.Name }):
		case t.isFeature(i):
			additions = append(additions, "ADD COLUMN "+t.declare(i, quote(c.Name)))
		default:
			faults = append(faults, fmt.Sprintf("it has no column %q", c.Name))
		}
	}
	if len(faults) > 0 {
		return "", errors.New("it does not fit the rollup: " + strings.Join(faults, "; "))
	}
	if len(additions) == 0 {
		return "", nil
	}
	return "ALTER TABLE " + quote(t.name) + " " + strings.Join(additions, ", "), nil
}
