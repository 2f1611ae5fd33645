package expr

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxProblems bounds the work spent on an expression that is wrong throughout.
const maxProblems = 50

// source is the text of an expression, its words, and the problems found in it.
type source struct {
	text     string
	tokens   []token
	problems []Problem
}

// token is a word of the source. Its offset counts characters, as cel-go's do.
type token struct {
	text   string
	offset int
}

var (
	identifier   = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	tokenPattern = regexp.MustCompile(strings.Join([]string{
		`//.*`,
		`[bB]?[rR][bB]?(?:"""(?s:.*?)"""|'''(?s:.*?)'''|".*?"|'.*?')`,
		`[bB]?(?:"""(?s:\\.|.)*?"""|'''(?s:\\.|.)*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')`,
		"`[^`\n]+`",
		`\d+(?:\.\d+)?(?:[eE][-+]\d)?\w*`,
		`[\pL\w]+`,
		`&&|\|\||<>|[<>=!]=|\S`,
	}, "|"))
	// reserved words mean nothing in CEL, but its parser refuses them as names.
	reserved = strings.Fields("as break const continue else for function if import let loop namespace package return var void while")
)

func isKeyword(name string) bool {
	return name == "true" || name == "false" || name == "null" || name == "in"
}

// scan splits the text into tokens. It returns the text with each name that cel-go would refuse
// masked by a plain one in the same place; names are read back from the tokens.
func (s *source) scan() string {
	masked := []rune(s.text)
	offset, scanned := 0, 0
	for _, span := range tokenPattern.FindAllStringIndex(s.text, -1) {
		offset += utf8.RuneCountInString(s.text[scanned:span[0]])
		scanned = span[0]
		t := token{text: s.text[span[0]:span[1]], offset: offset}
		switch {
		case strings.HasPrefix(t.text, "//"):
			continue
		case t.name() != t.text:
			copy(masked[offset:], []rune(" "+strings.Repeat("_", utf8.RuneCountInString(t.name()))+" "))
		case slices.Contains(reserved, t.text):
			masked[offset] = '_'
		}
		s.tokens = append(s.tokens, t)
	}
	return string(masked)
}

// near returns the token that lies step places after the one at offset, or the closest there is.
func (s *source) near(offset, step int) token {
	after := sort.Search(len(s.tokens), func(i int) bool { return s.tokens[i].offset > offset })
	return s.tokens[min(max(after-1+step, 0), len(s.tokens)-1)]
}

// name returns the token without its backquotes.
func (t token) name() string {
	if len(t.text) > 2 && t.text[0] == '`' {
		return t.text[1 : len(t.text)-1]
	}
	return t.text
}

// word returns as much of the token as suits a message of one line.
func (t token) word() string {
	word := fmt.Sprintf("%.60s", t.text)
	switch end := strings.IndexFunc(word, unicode.IsControl); {
	case end == 0:
		return strings.Trim(strconv.Quote(word), `"`)
	case end > 0:
		return word[:end]
	}
	return word
}

// String returns the word in quotes, unless it has its own.
func (t token) String() string {
	word := t.word()
	if len(word) > 1 && strings.ContainsAny(word, "\"'`") {
		return word
	}
	if word == `"` {
		return `'"'`
	}
	return `"` + word + `"`
}

// report records a problem at a token.
func (s *source) report(at token, format string, args ...any) {
	if len(s.problems) == maxProblems {
		return
	}
	before := fmt.Sprintf("%.*s", at.offset, s.text)
	s.problems = append(s.problems, Problem{
		Line:    1 + strings.Count(before, "\n"),
		Column:  1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]),
		Word:    at.word(),
		Message: strings.NewReplacer("\n", `\n`, "\r", `\r`).Replace(fmt.Sprintf(format, args...)),
	})
}

func (s *source) failure() error {
	slices.SortStableFunc(s.problems, func(a, b Problem) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	return &Error{Problems: s.problems}
}
