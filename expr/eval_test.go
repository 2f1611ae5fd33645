package expr

import (
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/event"
)

// readCases returns the lines of a script, each split at " => ".
func readCases(t testing.TB, name string) (cases [][2]string) {
	script, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	for line := range strings.Lines(string(script)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			source, want, ok := strings.Cut(line, " => ")
			require.True(t, ok, line)
			cases = append(cases, [2]string{source, want})
		}
	}
	require.NotEmpty(t, cases)
	return cases
}

// outcome prints a program's answer as the scripts do.
func outcome(p *Program, row event.Row) string {
	v, err := p.Eval(row)
	if err == nil {
		err = p.Type().Check(v)
	}
	if err != nil {
		return "error " + err.Error()
	}
	return p.Type().String() + " " + string(v.AppendJSON(nil))
}

func TestValues(t *testing.T) {
	for name, closures := range map[string]bool{"compiled.txt": true, "interpreted.txt": false} {
		for _, c := range readCases(t, name) {
			source, want := c[0], c[1]
			assert.Equal(t, closures, usesClosures(source, testSchema), source)
			for _, compile := range []func(string, event.Schema) (*Program, error){Compile, compileInterpreted} {
				p, err := compile(source, testSchema)
				if !assert.NoError(t, err, source) {
					break
				}
				if cause, fails := strings.CutPrefix(want, "error "); fails {
					v, err := p.Eval(testRow)
					assert.ErrorContains(t, err, cause, source)
					assert.True(t, v.IsNull(), source)
				} else {
					assert.Equal(t, want, outcome(p, testRow), source)
				}
			}
		}
	}
}

func TestProgramDescribesItself(t *testing.T) {
	const source = `ints.exists(yes, yes > cents) && amount > cents`
	p, err := CompileFilter(source, testSchema)
	require.NoError(t, err)
	assert.Equal(t, source, p.String())
	assert.Equal(t, event.Bool, p.Type())
	assert.Equal(t, []int{0, 1, 9}, p.Columns())
}

func TestAwkwardColumnNames(t *testing.T) {
	names := strings.Fields("type size duration timestamp int list map math has coalesce namespace if in null user-id a.b größe 0 @meter _")
	schema, row := event.Schema{{Name: "untyped"}, {Name: ""}}, event.Row{null, null}
	for _, name := range append(names, "first name") {
		schema, row = append(schema, event.Field{Name: name, Type: event.Int}), append(row, i64(2))
	}
	for source, want := range map[string]string{
		`type + size + list + map + has + _`:                    "int 12",
		`timestamp(timestamp) + duration(string(duration)+"s")`: `timestamp "1970-01-01T00:00:04Z"`,
		`int(double(int)) + coalesce(coalesce, 0)`:              "int 4",
		`math.abs(-math) + [size].map(type, type).size()`:       "int 3",
		`namespace * if + {"if": if}.if`:                        "int 6",
		"`in`+`null`+`user-id`+`a.b`+`größe`+`0`+`@meter`":      "int 14",
		"`first name` in[2] // it's `if`":                       "bool true",
		"'if `a b` ' + r'\\' + \"\"\"'é\"\"\" + string(if)":     "string \"if `a b` \\\\'é2\"",
	} {
		for _, compile := range []func(string, event.Schema) (*Program, error){Compile, compileInterpreted} {
			if p, err := compile(source, schema); assert.NoError(t, err, source) {
				assert.Equal(t, want, outcome(p, row), source)
			}
		}
	}
	_, err := Compile("untyped", schema)
	assert.ErrorContains(t, err, `the column "untyped" has no valid type`)
	_, err = Compile("first_name", schema)
	assert.ErrorContains(t, err, "did you mean `first name`?")
}

func TestEvalChecksTheColumnsThatItReads(t *testing.T) {
	schema := event.Schema{{Name: "unused", Type: event.Int}, {Name: "x"}}
	for _, c := range []struct {
		typ  event.Type
		row  event.Row
		want string
	}{
		{event.Int, nil, `error field "x": the row is too short to hold it`},
		{event.Int, event.Row{null, str("1")}, `error field "x": got string, want int`},
		{event.ListOf(event.Int), event.Row{null, list(f64(1))}, `error field "x": got double, want int`},
		{event.Timestamp, event.Row{null, event.MillisValue(event.MaxTime + 1)}, `error field "x": the time is outside the years 1 to 9999`},
		{event.Int, event.Row{str("wrong"), i64(1), str("extra")}, "int 1"},
	} {
		schema[1].Type = c.typ
		p, err := Compile("x", schema)
		require.NoError(t, err)
		assert.Equal(t, c.want, outcome(p, c.row))
	}
}

func TestClosuresDoNotAllocate(t *testing.T) {
	sources := []string{`amount > 10 && country == "US"`, `amount * 1.1`}
	for _, c := range readCases(t, "compiled.txt") {
		buildsText := strings.Contains(c[0], "string(") || strings.Contains(c[0], "country +") || strings.Contains(c[1], `error "`) ||
			strings.Contains(c[1], "cannot convert")
		// A pattern borrows its state from a pool, which the race detector empties at random.
		if !buildsText && !strings.Contains(c[0], "matches") {
			sources = append(sources, c[0])
		}
	}
	for _, source := range sources {
		p, err := Compile(source, testSchema)
		require.NoError(t, err)
		assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = p.Eval(testRow) }), source)
	}
}

func TestConcurrentUse(t *testing.T) {
	var group sync.WaitGroup
	for _, c := range readCases(t, "interpreted.txt") {
		p, err := Compile(c[0], testSchema)
		require.NoError(t, err)
		want := outcome(p, testRow)
		for range 3 {
			group.Go(func() {
				assert.Equal(t, want, outcome(p, testRow), c[0])
				_, err := Compile(c[0], testSchema)
				assert.NoError(t, err)
			})
		}
	}
	group.Wait()
}
