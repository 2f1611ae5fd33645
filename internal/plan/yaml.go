package plan

import (
	"io"
	"os"

	"go.yaml.in/yaml/v4"

	"github.com/sawtile/sawtile/aggregator"
	"github.com/sawtile/sawtile/spec"
)

// ReadFile reads a definition, as far as it takes to see that it is past [MaxDefinitionBytes].
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxDefinitionBytes+1))
}

// Parse compiles a feature group from YAML. file is only for messages.
func Parse(file string, text []byte, own []aggregator.Op) (*Plan, error) {
	var group spec.FeatureGroup
	w := newWalker()
	if !w.read(text, "FeatureGroup", w.featureGroup(&group)) {
		return nil, w.err(file)
	}
	return compile(file, &group, own, w.faults)
}

// ParseRollup is [Parse] for a rollup.
func ParseRollup(file string, text []byte, own []aggregator.Op) (*Plan, error) {
	var rollup spec.Rollup
	w := newWalker()
	if !w.read(text, "Rollup", w.rollup(&rollup)) {
		return nil, w.err(file)
	}
	return compileRollup(file, &rollup, own, w.faults)
}

func newWalker() *walker {
	return &walker{faults: &faults{lines: map[string]int{}, commented: map[string]bool{}}}
}

// read reads a document of one kind, and reports whether it got far enough to compile it.
func (w *walker) read(text []byte, kind string, into reader) bool {
	root := w.document(text)
	if root == nil || !w.isKind(root, kind) {
		return false
	}
	w.visit(root, root.Line, "", into)
	return !w.exhausted()
}

// isKind checks the kind first, since the keys of another kind would all be faults.
func (w *walker) isKind(root *yaml.Node, want string) bool {
	if root.Kind != yaml.MappingNode {
		w.lines[""] = root.Line
		w.mismatch(root, "", "a mapping with name, source, keys, time and aggregations")
		return false
	}
	kind := &yaml.Node{Value: "FeatureGroup", Line: root.Line}
	for i := 0; i < len(root.Content); i += 2 {
		if root.Content[i].Value == "kind" {
			kind = resolve(root.Content[i+1])
		}
	}
	if kind.Value != want {
		w.addAt(kind.Line, "kind", "got %.80q, want %s", kind.Value, want)
	}
	return kind.Value == want
}

func (w *walker) featureGroup(g *spec.FeatureGroup) reader {
	return w.object(
		key{"name", w.setting(&g.Name)},
		key{"kind", w.setting(new(string))},
		key{"source", w.source(&g.Source)},
		key{"where", w.expression(&g.Where)},
		key{"select", w.expressions(&g.Select)},
		key{"keys", w.texts(&g.Keys)},
		key{"time", w.setting(&g.Time)},
		key{"hops", w.texts(&g.Hops)},
		key{"watermark", w.object(w.watermark(&g.Watermark)...)},
		key{"aggregations", list(w, &g.Aggregations, w.aggregation)},
		key{"request", w.texts(&g.Request)},
		key{"derive", w.expressions(&g.Derive)},
	)
}

func (w *walker) rollup(r *spec.Rollup) reader {
	return w.object(
		key{"name", w.setting(&r.Name)},
		key{"kind", w.setting(new(string))},
		key{"source", w.source(&r.Source)},
		key{"where", w.expression(&r.Where)},
		key{"select", w.expressions(&r.Select)},
		key{"keys", w.texts(&r.Keys)},
		key{"time", w.setting(&r.Time)},
		key{"every", w.texts(&r.Every)},
		key{"size", w.setting(&r.Size)},
		key{"timezone", w.setting(&r.Timezone)},
		key{"watermark", w.object(append(w.watermark(&r.Watermark), key{"idle", w.setting(&r.Watermark.Idle)})...)},
		key{"keep", w.setting(&r.Keep)},
		key{"aggregations", list(w, &r.Aggregations, w.aggregation)},
		key{"derive", w.expressions(&r.Derive)},
	)
}

func (w *walker) source(s *spec.Source) reader {
	fields := func(n *yaml.Node, path string) {
		w.entries(n, path, "a mapping from names to types", func(name string) reader {
			s.Fields = append(s.Fields, spec.Field{Name: name})
			return w.field(&s.Fields[len(s.Fields)-1])
		})
	}
	return w.object(key{"fields", fields}, key{"nulls", w.texts(&s.Nulls)}, key{"timezone", w.setting(&s.Timezone)})
}

func (w *walker) field(f *spec.Field) reader {
	return func(n *yaml.Node, path string) {
		switch n.Kind {
		case yaml.ScalarNode:
			w.setting(&f.Type)(n, path)
		case yaml.MappingNode:
			w.object(key{"type", w.setting(&f.Type)}, key{"from", w.setting(&f.From)}, key{"layout", w.setting(&f.Layout)})(n, path)
		default:
			w.mismatch(n, path, "a type such as int or list<int>")
		}
	}
}

// expression refuses a YAML tag: unquoted, `!paid && x` would silently lose its first word.
func (w *walker) expression(into *string) reader {
	return func(n *yaml.Node, path string) {
		if n.Tag == "!" || n.Style&yaml.TaggedStyle != 0 && n.ShortTag() != "!!str" {
			w.add(path, "YAML takes %q for a tag; put an expression that starts with ! in quotes", n.Tag)
			w.unread = append(w.unread, path)
			return
		}
		w.commented[path] = n.Style == 0 && n.LineComment != ""
		w.setting(into)(n, path)
	}
}

func (w *walker) expressions(into *[]spec.Expression) reader {
	return func(n *yaml.Node, path string) {
		w.entries(n, path, "a mapping from names to expressions", func(name string) reader {
			*into = append(*into, spec.Expression{Name: name})
			return w.expression(&(*into)[len(*into)-1].CEL)
		})
	}
}

func (w *walker) watermark(m *spec.Watermark) []key {
	return []key{
		{"lag", w.setting(&m.Lag)},
		{"scope", w.setting(&m.Scope)},
		{"late", w.setting(&m.Late)},
		{"max_future", w.setting(&m.MaxFuture)},
	}
}

func (w *walker) aggregation(a *spec.Aggregation) reader {
	k := func(n *yaml.Node, path string) {
		const want = "a whole number from 1"
		if scalar(w, &a.K, want, "!!int")(n, path); a.K == 0 {
			w.mismatch(n, path, want)
		}
	}
	percentile := func(p *float64) reader { return scalar(w, p, "a number from 0 to 1", "!!int", "!!float") }
	params := func(n *yaml.Node, path string) {
		a.Params = map[string]string{}
		w.entries(n, path, "a mapping from names to values", func(name string) reader {
			return func(n *yaml.Node, path string) {
				var value string
				w.text(&value)(n, path)
				a.Params[name] = value
			}
		})
	}
	return w.object(
		key{"op", w.setting(&a.Op)},
		key{"input", w.texts(&a.Input)},
		key{"name", w.setting(&a.Name)},
		key{"windows", w.texts(&a.Windows)},
		key{"offset", w.setting(&a.Offset)},
		key{"where", w.expression(&a.Where)},
		key{"bucket", w.setting(&a.Bucket)},
		key{"elementwise", scalar(w, &a.Elementwise, "true or false", "!!bool")},
		key{"k", k},
		key{"percentiles", list(w, &a.Percentiles, percentile)},
		key{"half_life", w.setting(&a.HalfLife)},
		key{"params", params},
	)
}
