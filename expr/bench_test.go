package expr_test

import (
	"testing"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/stretchr/testify/require"

	"github.com/sawtile/sawtile/event"
	"github.com/sawtile/sawtile/expr"
)

// BenchmarkEval gives cel-go its best case: exact types, no cost tracking, and one activation,
// built beforehand, of values that are already its own.
func BenchmarkEval(b *testing.B) {
	row := event.Row{event.DoubleValue(25.5), event.StringValue("US")}
	env, err := cel.NewEnv(cel.Variable("amount", cel.DoubleType), cel.Variable("country", cel.StringType))
	require.NoError(b, err)
	vars, err := cel.NewActivation(map[string]any{"amount": types.Double(25.5), "country": types.String("US")})
	require.NoError(b, err)

	for _, c := range []struct{ name, source, plainCEL string }{
		{"filter", `amount > 10 && country == "US"`, `amount > 10.0 && country == "US"`},
		{"product", `amount * 1.1`, `amount * 1.1`},
	} {
		ours, err := expr.Compile(c.source, purchase)
		require.NoError(b, err)
		checked, issues := env.Compile(c.plainCEL)
		require.NoError(b, issues.Err())
		theirs, err := env.Program(checked, cel.EvalOptions(cel.OptOptimize))
		require.NoError(b, err)

		b.Run(c.name+"/expr", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := ours.Eval(row); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(c.name+"/cel-go", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, _, err := theirs.Eval(vars); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
