package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sawtile/sawtile/internal/plan"
)

const inlineSource = "{fields: {card: string, ts: timestamp, cents: int, tags: list<string>}}"

func TestAFileMayHoldTheSourceAndMore(t *testing.T) {
	const source = "---\nkind: Source\nname: s\ntopic: ${UNSET}\nfields: {card: string, ts: timestamp}\n"
	const others = "---\nkind: Pipeline\nnot: checked\n---\n{kind: Rollup, name: r, source: s, keys: [], time: ts, every: [1h], aggregations: [{op: count}]}\n"
	group := changed(inlineSource, "s")
	assert.Equal(t, featuresOf(t, smallest), featuresOf(t, group+source+others))
	_, err := plan.ParseRollup("", []byte(group+source+others), nil)
	assert.NoError(t, err)

	for yaml, want := range map[string]string{
		group:                               `line 2: source: unknown Source "s"; no document here has that kind`,
		group + source + source:             `line 12: the name "s" is taken by the Source at line 7`,
		group + source + "schema: a.avsc\n": "load the definition with package manifest",
		source:                              `line 2: kind: got "Source", want FeatureGroup`,
	} {
		_, err := plan.Parse("", []byte(yaml), nil)
		assert.ErrorContains(t, err, want)
	}
}
