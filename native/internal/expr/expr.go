// Package expr parses filters, binds them to columns, and applies them to rows and to statistics.
// docs/filters.md gives the language and its JSON form.
package expr

import (
	"errors"
	"fmt"
	"strings"
)

// Limits of a filter. The JSON form of any text within them is within them too.
const (
	maxTextBytes = 4 << 20
	maxJSONBytes = 64 << 20
	maxTerms     = 250_000 // operators, columns and literals together
	maxDepth     = 256
)

var (
	errTooDeep = fmt.Errorf("it nests more than %d levels deep; flatten it", maxDepth)
	errTooMany = fmt.Errorf("it has more than %d terms; shorten it", maxTerms)
)

// operator is spelt as in the JSON form.
type operator string

const (
	opAnd          operator = "and"
	opOr           operator = "or"
	opNot          operator = "not"
	opEqual        operator = "="
	opNotEqual     operator = "!="
	opLess         operator = "<"
	opLessEqual    operator = "<="
	opGreater      operator = ">"
	opGreaterEqual operator = ">="
	opIn           operator = "in"
	opLike         operator = "like"
	opIsNull       operator = "is_null"
)

// comparisons gives each comparison the outcomes that make it true.
var comparisons = map[operator]outcomes{
	opEqual:        equal,
	opNotEqual:     less | greater,
	opLess:         less,
	opLessEqual:    less | equal,
	opGreater:      greater,
	opGreaterEqual: greater | equal,
}

// outcomes is a set of the results of comparing two values. Every type has a total order, so the
// complement of a set is its negation.
type outcomes uint8

const (
	less outcomes = 1 << iota
	equal
	greater
	anyOutcome = less | equal | greater
)

// has returns 1 if the set holds the result of a three-way comparison (-1, 0 or 1), and else 0.
func (o outcomes) has(order int) byte { return byte(o>>(order+1)) & 1 }

// mirrored returns the set for the same comparison with its operands swapped.
func (o outcomes) mirrored() outcomes { return o&equal | o&less<<2 | o&greater>>2 }

// Expr is a filter that is not yet tied to any columns. It is never changed once it is shared.
//
// It is an operator with its arguments, a column, or a literal.
type Expr struct {
	op      operator
	args    []*Expr
	column  []string // a top-level name, then struct members
	literal *literal
}

func apply(op operator, args ...*Expr) *Expr { return &Expr{op: op, args: args} }

// checkArguments holds the rules of shape for one operator, for both the text and the JSON form.
func (e *Expr) checkArguments() error {
	fewest, most := 2, 2
	switch _, compares := comparisons[e.op]; {
	case e.op == opAnd, e.op == opOr:
		return nil
	case e.op == opNot, e.op == opIsNull:
		fewest, most = 1, 1
	case e.op == opIn:
		fewest, most = 1, maxTerms
	case e.op == opLike:
		most = 3
	case !compares:
		return fmt.Errorf("%s is not an operator; use and, or, not, =, !=, <, <=, >, >=, in, like or is_null",
			excerpt(string(e.op)))
	}
	if len(e.args) < fewest || len(e.args) > most {
		return fmt.Errorf("%q cannot take %d arguments", e.op, len(e.args))
	}
	for i, arg := range e.args {
		if e.op != opNot && arg.op != "" {
			return fmt.Errorf("%q takes columns and literals, not conditions", e.op)
		}
		if e.op == opLike && (i == 0) != (arg.column != nil) {
			return errors.New("LIKE takes a column on its left, and literals for its pattern and its escape")
		}
	}
	return nil
}

// checkSize counts the terms off *budget.
func (e *Expr) checkSize(depth int, budget *int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	if *budget--; *budget < 0 {
		return errTooMany
	}
	for _, arg := range e.args {
		if err := arg.checkSize(depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}

// excerpt quotes the start of a user's text for a message.
func excerpt(text string) string {
	if start := fmt.Sprintf("%.60s", text); len(start) < len(text) {
		text = start + "…"
	}
	return fmt.Sprintf("%q", text)
}

func pathText(path []string) string { return excerpt(strings.Join(path, ".")) }
