package storetest

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/kvstore"
)

func (s *suite) putsAndDeletes() {
	s.apply()
	s.read()
	s.expect("row")
	s.apply(put("row", long, "a", "1", "b", "2"))
	s.apply(put("row", long, "b", "3", "c", "4"))
	s.expect("row", "a", "1", "b", "3", "c", "4")

	rows := s.read("row", "missing", "row")
	require.Empty(s.t, rows[1].Cells)
	s.expectCells("row", cells("a", "1", "b", "3", "c", "4"), rows[0].Cells)
	s.expectCells("row", rows[0].Cells, rows[2].Cells)

	s.apply(kvstore.Mutation{Key: "row", Deletes: []string{"a", "never put"}})
	s.expect("row", "b", "3", "c", "4")
	s.apply(kvstore.Mutation{Key: "row", Puts: cells("d", "5"), Deletes: []string{"b", "c"}, TTL: long})
	s.expect("row", "d", "5")
	s.apply(kvstore.Mutation{Key: "row", Deletes: []string{"d"}}, kvstore.Mutation{Key: "missing", Deletes: []string{"d"}})
	s.expect("row")
	s.expect("missing")
}

func (s *suite) guards() {
	for i, c := range []struct {
		guards []kvstore.Cell
		hold   bool
	}{
		{cells("a", "10"), true},
		{cells("a", "10", "b", "x", "c", ""), true},
		{[]kvstore.Cell{{Name: "c"}}, true},
		{[]kvstore.Cell{{Name: "a"}}, false},
		{cells("a", ""), false},
		{cells("c", "10"), false},
		{cells("a", "x"), false},
		{cells("a", "1"), false},
		{cells("a", "10\x00"), false},
		{cells("a", "1e1"), false},
		{cells("b", "X"), false},
		{cells("a", "10", "b", "y"), false},
		{cells("a", "11", "b", "x"), false},
	} {
		key := "row" + strconv.Itoa(i)
		s.apply(put(key, long, "a", "10", "b", "x"))
		alone := s.try(kvstore.Mutation{Key: key, Guards: c.guards})[0]
		change := kvstore.Mutation{Key: key, Guards: c.guards, Puts: cells("a", "new"), Deletes: []string{"b"}, TTL: long}
		for _, err := range []error{alone, s.try(change)[0]} {
			if c.hold {
				require.NoError(s.t, err, "guards %q", c.guards)
			} else {
				require.ErrorIs(s.t, err, kvstore.ErrConflict, "guards %q", c.guards)
			}
		}
		if c.hold {
			s.expect(key, "a", "new")
		} else {
			s.expect(key, "a", "10", "b", "x")
		}
	}
	onMissing := kvstore.Mutation{Key: "missing", Guards: cells("a", "10"), Puts: cells("a", "new"), TTL: long}
	require.ErrorIs(s.t, s.try(onMissing)[0], kvstore.ErrConflict)
	s.expect("missing")
}

// awkward holds strings that collide or break under careless escaping,
// concatenation, collation or pattern matching.
var awkward = []string{
	"a", "A", "a ", "aa", "ab", "abc", "b", "bc", "c", "a:b", ":", "1", "01", "-1",
	"\x00", "\x00\x00", "\x00\x01", "\x01", "a\x00", "a\x00b", "a\x01", "\x01a",
	"\xff", "\xff\xff", "\xff\x00", "a\xff", "a\xff\xff", "\xc3", "\xc3\x28", "\u00e9", "e\u0301",
	"*", "a*", "?", "a?", "[", "[a]", "[a-c]", "[^a]", "]", `\`, `\\`, `a\`, `\*`, `\x00`, "%", "_", "a%",
	"{", "}", "{}", "{a}", "{a}b", "x{a}", "{}{a}", "'", `"`, ",", "NULL", "$1", "\r\n",
}

func (s *suite) binaryKeysAndNames() {
	mutations := make([]kvstore.Mutation, len(awkward))
	for i, key := range awkward {
		mutations[i] = kvstore.Mutation{Key: key, TTL: long}
		for j, name := range awkward {
			// Stores may keep small and large values apart.
			value := name + key + strings.Repeat("\x00", j%2*300)
			mutations[i].Puts = append(mutations[i].Puts, cells(name, value)...)
		}
	}
	s.apply(mutations...)
	for i := 0; i < len(awkward); i += 2 {
		s.apply(kvstore.Mutation{Key: awkward[i], Guards: mutations[i].Puts, Deletes: awkward})
		mutations[i].Puts = nil
	}
	for i, row := range s.read(awkward...) {
		s.expectCells(awkward[i], mutations[i].Puts, row.Cells)
	}
}

// noise returns bytes that do not compress.
func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // never fails
	return string(data)
}

func (s *suite) largestSizes() {
	key, name, value := noise(1, kvstore.MaxKeyBytes-1), noise(2, kvstore.MaxNameBytes-1), noise(3, kvstore.MaxValueBytes-1)
	s.apply(
		put(key+"1", long, name+"1", value+"1", name+"2", value+"2"),
		put(key+"2", long, name+"1", value+"3"),
		put(key, long, name, value),
	)
	errs := s.try(
		kvstore.Mutation{Key: key + "1", Guards: cells(name+"1", value+"2"), Deletes: []string{name + "1"}},
		kvstore.Mutation{Key: key + "2", Guards: cells(name+"1", value+"3"), Puts: cells(name+"1", "small"), TTL: long},
	)
	require.ErrorIs(s.t, errs[0], kvstore.ErrConflict)
	require.NoError(s.t, errs[1])
	s.expect(key+"1", name+"1", value+"1", name+"2", value+"2")
	s.expect(key+"2", name+"1", "small")
	s.expect(key, name, value)
}

func (s *suite) manyCells() {
	const count, kept = 9000, 500
	var all []kvstore.Cell
	var names []string
	for i := range count {
		names = append(names, strconv.Itoa(i))
		all = append(all, cells(names[i], "v"+names[i])...)
	}
	s.apply(kvstore.Mutation{Key: "wide", Puts: all, TTL: long})
	s.expectCells("wide", all, s.read("wide")[0].Cells)

	shrink := kvstore.Mutation{Key: "wide", Guards: slices.Concat(all[:2000], cells("2000", "wrong")), Deletes: names[kept:]}
	require.ErrorIs(s.t, s.try(shrink)[0], kvstore.ErrConflict)
	shrink.Guards = all[:2000]
	s.apply(shrink)
	s.expectCells("wide", all[:kept], s.read("wide")[0].Cells)
}

func (s *suite) manyRows() {
	const count = 20_000
	keys := make([]string, count)
	mutations := make([]kvstore.Mutation, count)
	for i, n := range rand.New(rand.NewPCG(1, 1)).Perm(count) {
		keys[i] = strconv.Itoa(n)
		mutations[i] = put(keys[i], long, "key", keys[i])
		if i%7 == 0 {
			mutations[i].Guards = cells("key", "never stored")
		}
	}
	errs := s.try(mutations...)
	for i, row := range s.read(keys...) {
		if i%7 == 0 {
			require.ErrorIs(s.t, errs[i], kvstore.ErrConflict, "mutation %d", i)
			require.Empty(s.t, row.Cells, "row %d", i)
		} else {
			require.NoError(s.t, errs[i], "mutation %d", i)
			require.Equal(s.t, cells("key", keys[i]), row.Cells, "row %d", i)
		}
	}
}

func (s *suite) sliceOwnership() {
	small, large := "small", noise(4, 2000)
	mutations := []kvstore.Mutation{put("z", long, "b", small, "a", large, "c", small), put("y", long, "a", small)}
	s.apply(mutations...)
	require.Equal(s.t, "z", mutations[0].Key, "Apply must not reorder the mutations")
	require.Equal(s.t, cells("b", small, "a", large, "c", small), mutations[0].Puts, "Apply must not change a mutation")
	scribble(mutations[0].Puts)
	s.expect("z", "b", small, "a", large, "c", small)

	rows := s.read("z", "z", "y")
	scribble(rows[0].Cells)
	s.expect("z", "b", small, "a", large, "c", small)
	s.apply(put("z", long, "b", "SMALL", "a", noise(5, 2000)))
	s.read("z", "y")
	for _, cell := range rows[1].Cells {
		_ = append(cell.Value, "must not reach a neighbour"[:3]...)
	}
	s.expectCells("z", cells("b", small, "a", large, "c", small), rows[1].Cells)
	s.expectCells("y", cells("a", small), rows[2].Cells)
}

func scribble(cells []kvstore.Cell) {
	for i := range cells {
		clear(cells[i].Value)
		cells[i].Name = "scribbled"
	}
}

func (s *suite) cancelledContext() {
	s.apply(put("row", long, "a", "1"))
	ctx, cancel := context.WithCancel(s.ctx)
	cancel()
	for _, keys := range [][]string{{"row"}, {"row", "missing"}} {
		rows := s.store.Read(ctx, keys)
		require.Len(s.t, rows, len(keys))
		for _, row := range rows {
			require.ErrorIs(s.t, row.Err, context.Canceled)
		}
	}
	errs := s.store.Apply(ctx, []kvstore.Mutation{put("x", long, "a", "1"), put("y", long, "a", "1")})
	require.Len(s.t, errs, 2)
	for _, err := range errs {
		require.ErrorIs(s.t, err, context.Canceled)
	}
	s.expect("row", "a", "1")
}
