package expr

import (
	"fmt"
	"strings"
)

// Error is why an expression does not compile.
type Error struct {
	// Problems is in the order of the source. A syntax error comes alone, since what follows it
	// cannot be read.
	Problems []Problem
}

// Problem is one fault in an expression.
type Problem struct {
	// Line and Column count from 1 within the expression, in characters.
	Line, Column int
	// Word is the offending word, cut short if it is long.
	Word string
	// Message is one line that contains Word and says what is allowed.
	Message string
}

// Error returns the problems on one line, each as "line:column: message".
func (e *Error) Error() string {
	parts := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		parts[i] = fmt.Sprintf("%d:%d: %s", p.Line, p.Column, p.Message)
	}
	return strings.Join(parts, "; ")
}
