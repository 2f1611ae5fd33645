package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sawtile/sawtile/spec"
)

// mostFaults keeps the error for a file that is no definition at all short.
const mostFaults = 100

// faults gathers what is wrong with one definition.
type faults struct {
	// lines holds the line of each path that a YAML document has.
	lines map[string]int
	// unread holds the paths whose YAML had the wrong form. Their values are missing, and to
	// say so as well would only distract.
	unread []string
	// commented holds the paths of expressions that a YAML comment may have cut short.
	commented map[string]bool
	list      []spec.Fault
}

func (f *faults) add(path, format string, args ...any) {
	if slices.ContainsFunc(f.unread, func(unread string) bool { return within(path, unread) }) {
		return
	}
	f.addAt(f.lineOf(path), path, format, args...)
}

func (f *faults) addAt(line int, path, format string, args ...any) {
	if f.full() {
		return
	}
	if fault := (spec.Fault{Line: line, Path: path, Message: fmt.Sprintf(format, args...)}); !slices.Contains(f.list, fault) {
		f.list = append(f.list, fault)
	}
}

// has reports whether there is a fault at the path or below it.
func (f *faults) has(path string) bool {
	return slices.ContainsFunc(f.list, func(fault spec.Fault) bool { return within(fault.Path, path) })
}

func within(path, outer string) bool {
	rest, found := strings.CutPrefix(path, outer)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

func (f *faults) full() bool { return len(f.list) >= mostFaults }

// lineOf returns the line of a path, or of the nearest one around it that was written.
func (f *faults) lineOf(path string) int {
	for path != "" && f.lines[path] == 0 {
		path = path[:max(strings.LastIndexAny(path, ".["), 0)]
	}
	return f.lines[path]
}

func (f *faults) err(file string) error {
	if f.list == nil {
		return nil
	}
	slices.SortStableFunc(f.list, func(a, b spec.Fault) int { return cmp.Compare(a.Line, b.Line) })
	if f.full() {
		f.list = append(f.list, spec.Fault{Message: fmt.Sprintf("stopped after %d faults", mostFaults)})
	}
	return &spec.Error{File: file, Faults: f.list}
}

func member(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

func item(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }
