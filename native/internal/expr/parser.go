package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"lakeio/native/internal/errs"
)

// Parse reads the text of a SQL WHERE clause, without the WHERE. Its errors are errs.InvalidInput.
func Parse(text string) (*Expr, error) {
	if len(text) > maxTextBytes {
		return nil, errs.New(errs.InvalidInput, "bad filter: it is longer than %d MiB; shorten it", maxTextBytes>>20)
	}
	if !utf8.ValidString(text) {
		return nil, errs.New(errs.InvalidInput, "bad filter: it is not valid UTF-8; write bytes as X'00ff'")
	}
	p := &parser{text: text, token: scan(text, 0)}
	e := p.disjunction()
	if p.token.kind != endToken {
		p.expected("AND, OR or the end")
	}
	if p.err != nil {
		return nil, p.err
	}
	if err := e.checkSize(1, new(maxTerms)); err != nil {
		return nil, errs.New(errs.InvalidInput, "bad filter: %w", err)
	}
	return e, nil
}

// parser descends this grammar. After its first error it sees only the end of the text, so every
// rule returns promptly, with a placeholder.
//
//	disjunction = conjunction {OR conjunction}
//	conjunction = negation {AND negation}
//	negation    = NOT negation | predicate
//	predicate   = operand [comparison operand | IS [NOT] NULL | [NOT] (in | between | like)]
//	operand     = "(" disjunction ")" | literal | name {"." name}
type parser struct {
	text         string
	token        token
	depth, terms int
	err          error
}

var (
	reservedWords = []string{"AND", "OR", "NOT", "IN", "IS", "LIKE", "BETWEEN"}
	otherSpelling = map[string]operator{"<>": opNotEqual, "==": opEqual}

	// These words start a literal only before a string, so columns may bear them as names.
	literalPrefixes = map[string]literalKind{
		"date": dateLiteral, "time": timeLiteral, "timestamp": timestampLiteral, "x": binaryLiteral,
	}
)

func (p *parser) disjunction() *Expr { return p.chain(opOr, p.conjunction) }

func (p *parser) conjunction() *Expr { return p.chain(opAnd, p.negation) }

func (p *parser) chain(op operator, rule func() *Expr) *Expr {
	args := []*Expr{rule()}
	for p.accept(string(op)) {
		args = append(args, rule())
	}
	if len(args) == 1 {
		return args[0]
	}
	return apply(op, args...)
}

func (p *parser) negation() *Expr {
	if p.accept("NOT") {
		return apply(opNot, p.nested(p.negation))
	}
	return p.predicate()
}

func (p *parser) nested(rule func() *Expr) *Expr {
	if p.depth++; p.depth > maxDepth {
		p.fail(p.token, errTooDeep)
	}
	e := rule()
	p.depth--
	return e
}

func (p *parser) predicate() *Expr {
	left := p.operand()
	at := p.token
	if op, ok := p.comparison(); ok {
		return p.checked(at, op, left, p.operand())
	}
	var e *Expr
	is := p.accept("IS")
	negated := p.accept("NOT")
	switch {
	case is:
		p.expect("NULL")
		e = p.checked(at, opIsNull, left)
	case p.accept("IN"):
		p.expect("(")
		args := []*Expr{left, p.operand()}
		for p.accept(",") {
			args = append(args, p.operand())
		}
		p.expect(")")
		e = p.checked(at, opIn, args...)
	case p.accept("BETWEEN"):
		low := p.checked(at, opGreaterEqual, left, p.operand())
		p.expect("AND")
		e = apply(opAnd, low, p.checked(at, opLessEqual, left, p.operand()))
	case p.accept("LIKE"):
		args := []*Expr{left, p.operand()}
		if p.accept("ESCAPE") {
			args = append(args, p.operand())
		}
		e = p.checked(at, opLike, args...)
	case negated:
		p.expected("IN, BETWEEN or LIKE")
	default:
		return left
	}
	if negated {
		return apply(opNot, e)
	}
	return e
}

func (p *parser) comparison() (operator, bool) {
	op, ok := otherSpelling[p.token.text]
	if !ok {
		op = operator(p.token.text)
	}
	if _, ok := comparisons[op]; !ok || p.token.kind != symbolToken {
		return "", false
	}
	p.advance()
	return op, true
}

func (p *parser) operand() *Expr {
	if p.terms++; p.terms > maxTerms {
		p.fail(p.token, errTooMany)
	}
	at := p.token
	switch {
	case p.accept("("):
		e := p.nested(p.disjunction)
		p.expect(")")
		return e
	case p.accept("NULL"):
		return p.literal(at, nullLiteral, "")
	case p.accept("TRUE"), p.accept("FALSE"):
		return p.literal(at, boolLiteral, strings.ToLower(at.text))
	case at.kind == stringToken:
		return p.literal(at, stringLiteral, p.advance().text)
	case at.kind == numberToken:
		return p.literal(at, numberLiteral, p.advance().text)
	case p.accept("-"), p.accept("+"):
		if p.token.kind != numberToken {
			p.expected("a number")
		}
		return p.literal(at, numberLiteral, at.text+p.advance().text)
	case at.kind == nameToken, at.kind == wordToken && !slices.ContainsFunc(reservedWords, at.is):
		p.advance()
		if kind, ok := literalPrefixes[strings.ToLower(at.text)]; ok && at.kind == wordToken && p.token.kind == stringToken {
			return p.literal(at, kind, p.advance().text)
		}
		return p.column(at)
	default:
		p.expected("a column or a literal")
		return &Expr{}
	}
}

func (p *parser) column(first token) *Expr {
	path := []string{first.text}
	for p.accept(".") {
		if p.token.kind != wordToken && p.token.kind != nameToken {
			p.expected("the name of a member")
		}
		path = append(path, p.advance().text)
	}
	if p.token.is("(") {
		p.fail(first, errors.New("filters have no functions; compare a column with a literal or a column"))
	}
	return &Expr{column: path}
}

func (p *parser) literal(at token, kind literalKind, text string) *Expr {
	e, err := newLiteral(kind, text)
	if err != nil {
		p.fail(at, err)
		return &Expr{}
	}
	return e
}

func (p *parser) checked(at token, op operator, args ...*Expr) *Expr {
	e := apply(op, args...)
	if err := e.checkArguments(); err != nil {
		p.fail(at, err)
	}
	return e
}

// advance returns the token that it moves past.
func (p *parser) advance() token {
	passed := p.token
	p.token = scan(p.text, passed.end)
	return passed
}

func (p *parser) accept(text string) bool {
	found := p.token.is(text)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.expected(text)
	}
}

func (p *parser) expected(what string) {
	switch p.token.kind {
	case unclosedToken:
		p.fail(p.token, errors.New("this quote is never closed; double a quote that is part of the text"))
	case endToken:
		p.fail(p.token, fmt.Errorf("expected %s, but the filter ends", what))
	default:
		p.fail(p.token, fmt.Errorf("expected %s, but found %s", what, excerpt(p.text[p.token.start:p.token.end])))
	}
}

func (p *parser) fail(at token, cause error) {
	if p.err == nil {
		position := utf8.RuneCountInString(p.text[:at.start]) + 1
		p.err = errs.New(errs.InvalidInput, "bad filter at character %d: %w", position, cause)
	}
	p.token = scan(p.text, len(p.text))
}
