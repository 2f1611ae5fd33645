package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExplain(t *testing.T) {
	inFolder(t, map[string]string{
		"good.yaml": spendDefinition + "  - {op: unique_count, input: cents, windows: [30d]}\nderive: {twice: cents_sum_1h * 2}\n",
		"bad.yaml":  spendDefinition + "  - {op: summ, input: cents}\n  - {op: max, input: cent}\n",
	})
	out := succeed(t, "explain --spec good.yaml").stdout
	require.Contains(t, out, `FEATURE                 TYPE  WINDOW  HOP  STATE
cents_sum_1h            int   1h      5m   bounded
cents_unique_count_30d  int   30d     1d   unbounded
twice                   int   -       -    derived
`)
	require.Regexp(t, `A key holds at most \d+ tiles.*\nUnbounded state grows`, out)
	refuse(t, 1, "explain --spec bad.yaml", `"summ"`, `"cent"`)
	refuse(t, 2, "explain", "--spec is missing")
}
