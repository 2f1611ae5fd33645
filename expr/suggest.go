package expr

import (
	"fmt"
	"strings"
)

// nearest returns the name that word most likely stands for, or "" if none is close.
func nearest(word string, names []string) string {
	word = strings.ToLower(word)
	best, limit := "", min(len(word)/3, 3)+1
	for _, name := range names {
		if max(len(name)-len(word), len(word)-len(name)) >= limit {
			continue
		}
		if distance := editDistance(word, strings.ToLower(name)); distance < limit {
			best, limit = name, distance
		}
	}
	if best != "" || len(word) < 3 {
		return best
	}
	for _, name := range names {
		if lower := strings.ToLower(name); strings.HasPrefix(lower, word) || strings.HasSuffix(lower, "."+word) {
			return name
		}
	}
	return ""
}

// editDistance counts the insertions, deletions, changes and swaps of bytes that turn a into b.
func editDistance(a, b string) int {
	width := len(b) + 1
	rows := make([]int, 3*width)
	older, previous, current := rows[:width], rows[width:2*width], rows[2*width:]
	for j := range previous {
		previous[j] = j
	}
	for i := range len(a) {
		current[0] = i + 1
		for j := range len(b) {
			change := previous[j]
			if a[i] != b[j] {
				change++
			}
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				change = min(change, older[j-1]+1)
			}
			current[j+1] = min(change, previous[j+1]+1, current[j]+1)
		}
		older, previous, current = previous, current, older
	}
	return previous[len(b)]
}

// listNames returns the first few names, as an expression spells them.
func listNames(names []string) string {
	const most = 20
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, spell(name))
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-most)
	}
	return strings.Join(shown, ", ")
}

// spell puts a column's name in backquotes if it needs them.
func spell(name string) string {
	if identifier.MatchString(name) && !isKeyword(name) {
		return name
	}
	return "`" + name + "`"
}
