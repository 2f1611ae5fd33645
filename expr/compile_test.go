package expr

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/event"
)

var internals = regexp.MustCompile(`overload|google\.protobuf|types\.|%!\w\(|\bmath\.@m|<EOF>|evaluation failed|cannot be run`)

// problemsOf returns the problems in err, having checked what holds for all problems.
func problemsOf(t *testing.T, source string, err error) []Problem {
	t.Helper()
	var failure *Error
	require.ErrorAs(t, err, &failure, source)
	require.NotEmpty(t, failure.Problems, source)
	for _, p := range failure.Problems {
		require.Contains(t, p.Message, p.Word, source)
		require.NotContains(t, p.Message, "\n", source)
		require.Positive(t, min(p.Line, p.Column), source)
		if !internals.MatchString(source) {
			require.NotRegexp(t, internals, p.Message, source)
		}
	}
	return failure.Problems
}

func TestRefused(t *testing.T) {
	for _, c := range readCases(t, "refused.txt") {
		t.Run(c[0], func(t *testing.T) {
			place, advice, _ := strings.Cut(c[1], " | ")
			_, err := Compile(c[0], testSchema)
			problems := problemsOf(t, c[0], err)
			require.Len(t, problems, 1)
			assert.Equal(t, place, fmt.Sprint(problems[0].Column, " ", problems[0].Word), problems[0].Message)
			assert.Contains(t, problems[0].Message, advice)
		})
	}
}

func TestEveryProblemIsReportedOnce(t *testing.T) {
	const source = "amout * 2 > 1 && // é\n  country.matches('[') ||\r\n\tnope(cent)"
	_, err := Compile(source, testSchema)
	var places []string
	for _, p := range problemsOf(t, source, err) {
		places = append(places, fmt.Sprintf("%d:%d %s", p.Line, p.Column, p.Word))
	}
	assert.Equal(t, []string{"1:1 amout", "2:19 '['", "3:2 nope", "3:7 cent"}, places)
	assert.ErrorContains(t, err, `1:1: unknown name "amout"; did you mean amount?; 2:19: `)
}

func TestFilterMustBeBool(t *testing.T) {
	_, err := CompileFilter("amount * 2", testSchema)
	assert.EqualError(t, err, `1:8: "*" gives double, but a filter must give bool, as a comparison does`)
}

func TestLimitsOnTheSource(t *testing.T) {
	nest := func(open, closer string, depth int) string {
		return strings.Repeat(open, depth) + "cents" + strings.Repeat(closer, depth)
	}
	for _, source := range []string{
		nest("(", ")", maxNesting), nest("", " + 1", maxNesting), nest("yes ? 1 : ", "", maxNesting), nest("[", "]", 15),
		"yes" + strings.Repeat(" || yes", 1000), "1" + strings.Repeat(" ", maxSourceBytes-1),
	} {
		_, err := Compile(source, testSchema)
		assert.NoError(t, err, source)
	}
	for source, want := range map[string]string{
		"// nothing":                    "is empty",
		strings.Repeat("yes no ", 1000): `unexpected "no"`,
		"":                              "is empty",
		"'\xff'":                        "not valid UTF-8",
		"1" + strings.Repeat(" ", maxSourceBytes): "10001 bytes; the limit is 10000",
		nest("(", ")", maxNesting+1):              "the limit is 100 levels",
		nest("[", "", 9000):                       "the limit is 100 levels",
		nest("", "+1", 4000):                      "the limit is 100 levels",
		nest("yes?1:", "", 1000):                  "the limit is 100 levels",
		nest("[", "]", 16):                        "at most 15 deep",
	} {
		_, err := Compile(source, testSchema)
		assert.Contains(t, problemsOf(t, source, err)[0].Message, want)
	}
	source := "[" + strings.Repeat("x,", 4000) + "]"
	_, err := Compile(source, testSchema)
	assert.Len(t, problemsOf(t, source, err), maxProblems)
}

func TestCostLimit(t *testing.T) {
	schema := event.Schema{{Name: "many", Type: event.ListOf(event.String)}, {Name: "long", Type: event.String}}
	many := make([]event.Value, 10_000)
	for i := range many {
		many[i] = str("a")
	}
	row := event.Row{list(many...), str(strings.Repeat("a", 1<<20))}
	const over = "error the expression went over its cost limit of 1000000 steps"
	for source, want := range map[string]string{
		`many.map(x, x + "b").filter(x, x == many[0] + "b").size()`: "int 10000",
		`many.all(x, many.all(y, many.all(z, x == z))) || true`:     over,
		`many.map(x, many)`:                             over,
		`long.replace("a", long)`:                       over,
		`many.join(long)`:                               over,
		`long.indexOf(long.substring(500000) + "b")`:    over,
		`"a".matches(long)`:                             over,
		"[long]" + strings.Repeat(".map(s, s + s)", 40): over,
	} {
		p, err := Compile(source, schema)
		require.NoError(t, err, source)
		assert.Equal(t, want, outcome(p, row), source)
	}
	_, err := Compile(`"aaaaaaaaaa"`+strings.Repeat(`.replace("a", "aaaaaaaaaa")`, 20), nil)
	assert.ErrorContains(t, err, "cost limit")
}

func wideSchema(width int) event.Schema {
	schema := make(event.Schema, width)
	for i := range schema {
		schema[i] = event.Field{Name: fmt.Sprint("feature_", i), Type: event.Double}
	}
	return schema
}

func TestUnusedColumnsCostNoMemory(t *testing.T) {
	allocations := func(schema event.Schema) float64 {
		return testing.AllocsPerRun(5, func() {
			_, err := Compile("feature_0 / feature_1 > 2", schema)
			require.NoError(t, err)
		})
	}
	assert.InDelta(t, allocations(wideSchema(2)), allocations(wideSchema(5000)), 50)
}

func BenchmarkCompile(b *testing.B) {
	schema := wideSchema(5000)
	for b.Loop() {
		if _, err := Compile("(feature_4999 - feature_2500) / feature_1 > 2", schema); err != nil {
			b.Fatal(err)
		}
	}
}
