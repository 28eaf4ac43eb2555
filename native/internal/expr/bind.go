package expr

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/schema"
	"lakeio/native/internal/suggest"
)

// Bind ties a filter to columns. An unknown column, or a literal that its column cannot be compared
// with, gives errs.InvalidInput.
func Bind(e *Expr, fields []schema.Field) (*Filter, error) {
	root, err := binder(fields).condition(e, false)
	if err != nil {
		return nil, errs.New(errs.InvalidInput, "bad filter: %w", err)
	}
	return &Filter{root: root}, nil
}

// binder pushes every NOT down to the leaves. Above them FALSE and NULL then act alike, so a node
// need only say where it is TRUE, and three-valued logic costs nothing.
type binder []schema.Field

func (b binder) condition(e *Expr, negated bool) (node, error) {
	switch e.op {
	case "":
		return b.bare(e, negated)
	case opNot:
		return b.condition(e.args[0], !negated)
	case opAnd, opOr:
		parts := make([]node, len(e.args))
		for i, arg := range e.args {
			var err error
			if parts[i], err = b.condition(arg, negated); err != nil {
				return nil, err
			}
		}
		return join((e.op == opAnd) != negated, parts), nil
	case opIsNull:
		return b.isNull(e.args[0], negated)
	case opIn:
		return b.in(e.args[0], e.args[1:], negated)
	case opLike:
		return b.like(e.args[0], e.args[1:], negated)
	default:
		return b.compare(e.args[0], negateIf(negated, comparisons[e.op]), e.args[1])
	}
}

func negateIf(negated bool, o outcomes) outcomes {
	if negated {
		return anyOutcome &^ o
	}
	return o
}

// bare binds a column or a literal that stands where a condition should.
func (b binder) bare(e *Expr, negated bool) (node, error) {
	switch l := e.literal; {
	case e.column != nil:
		c, err := b.resolve(e.column)
		if err != nil {
			return nil, err
		}
		if c.Kind != schema.Bool && c.Kind != schema.Null {
			return nil, fmt.Errorf("%s is not a condition; compare it with something", c)
		}
		return newMembership(c, [][]byte{{flag(!negated)}}, false), nil
	case l == nil || l.kind == nullLiteral:
		return never, nil
	case l.kind == boolLiteral:
		return constant((l.text == "true") != negated), nil
	default:
		return nil, fmt.Errorf("%s is not a condition; compare a column with it", l)
	}
}

func (b binder) resolve(path []string) (column, error) {
	c, fields := column{name: path}, []schema.Field(b)
	for depth, name := range path {
		if depth > 0 && c.Kind != schema.Struct {
			return c, fmt.Errorf("there is no column %s: %s is a %s, not a struct", pathText(path), pathText(path[:depth]), c.Type)
		}
		at := schema.Index(fields, name)
		if at < 0 {
			return c, unknownColumn(path, depth, fields)
		}
		c.path, c.Type = append(c.path, at), fields[at].Type
		fields = c.Fields
	}
	return c, nil
}

func unknownColumn(path []string, depth int, fields []schema.Field) error {
	remedy := ""
	if whole := strings.Join(path[depth:], "."); schema.Index(fields, whole) >= 0 {
		remedy = "; put a name that has a dot in double quotes"
	} else if len(fields) > 0 {
		nearest := suggest.Nearest(path[depth], schema.Names(fields))
		remedy = fmt.Sprintf("; did you mean %s?", pathText(append(slices.Clone(path[:depth]), nearest)))
	}
	return fmt.Errorf("there is no column %s%s", pathText(path[:depth+1]), remedy)
}

// ordered resolves a column that is to be compared.
func (b binder) ordered(path []string) (column, error) {
	c, err := b.resolve(path)
	if err == nil && c.IsNested() {
		err = fmt.Errorf("%s cannot be compared; use IS NULL or IS NOT NULL, or name a member of a struct", c)
	}
	return c, err
}

func (b binder) isNull(e *Expr, negated bool) (node, error) {
	if e.literal != nil {
		return constant((e.literal.kind == nullLiteral) != negated), nil
	}
	c, err := b.resolve(e.column)
	if err != nil {
		return nil, err
	}
	if c.Kind == schema.Null {
		return constant(!negated), nil
	}
	return &nullTest{column: c, wantNull: !negated}, nil
}

func (b binder) compare(left *Expr, accept outcomes, right *Expr) (node, error) {
	switch {
	case left.literal != nil && right.literal != nil:
		return compareLiterals(left.literal, accept, right.literal)
	case left.literal != nil:
		return b.compare(right, accept.mirrored(), left)
	case right.literal != nil && (accept == equal || accept == less|greater):
		return b.in(left, []*Expr{right}, accept != equal)
	}
	c, err := b.ordered(left.column)
	if err != nil {
		return nil, err
	}
	if right.column != nil {
		other, err := b.ordered(right.column)
		if err != nil {
			return nil, err
		}
		return newPair(c, accept, other)
	}
	at, known, err := c.locate(right.literal)
	if err != nil || !known {
		return never, err
	}
	return newRange(c, accept, at), nil
}

// locate reports whether the comparison can be other than NULL.
func (c column) locate(l *literal) (at place, known bool, err error) {
	if l.kind == nullLiteral || c.Kind == schema.Null {
		return at, false, nil
	}
	if at, err = locate(c.Type, l); err != nil {
		return at, false, fmt.Errorf("%s cannot be compared with %s: %w", c, l, err)
	}
	return at, true, nil
}

func compareLiterals(a *literal, accept outcomes, b *literal) (node, error) {
	isDay := func(l *literal) bool { return l.kind == dateLiteral || l.kind == timestampLiteral }
	var order int
	switch {
	case a.kind == nullLiteral || b.kind == nullLiteral:
		return never, nil
	case a.kind != b.kind && (!isDay(a) || !isDay(b)):
		return nil, fmt.Errorf("%s cannot be compared with %s", a, b)
	case a.kind == stringLiteral || a.kind == binaryLiteral:
		order = bytes.Compare(a.bytes(), b.bytes())
	default:
		x, _ := a.quantity()
		y, _ := b.quantity()
		order = x.Cmp(y)
	}
	return constant(accept.has(order) == 1), nil
}

// in is an OR of equalities, with the literals gathered into one set.
func (b binder) in(left *Expr, list []*Expr, negated bool) (node, error) {
	var parts []node
	var literals []*literal
	for _, item := range list {
		if left.column != nil && item.literal != nil {
			literals = append(literals, item.literal)
			continue
		}
		part, err := b.compare(left, negateIf(negated, equal), item)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	if left.column == nil {
		return join(negated, parts), nil
	}
	c, err := b.ordered(left.column)
	if err != nil {
		return nil, err
	}
	var values [][]byte
	for _, l := range literals {
		switch at, known, err := c.locate(l); {
		case err != nil:
			return nil, err
		case !known:
			parts = append(parts, never)
		case at.nan:
			parts = append(parts, newRange(c, negateIf(negated, equal), at))
		case at.side == 0:
			values = append(values, at.value)
		}
	}
	if len(literals) > 0 {
		parts = append(parts, newMembership(c, values, negated))
	}
	return join(negated, parts), nil
}

// like takes a pattern and perhaps an escape.
func (b binder) like(left *Expr, args []*Expr, negated bool) (node, error) {
	c, err := b.resolve(left.column)
	if err != nil || c.Kind == schema.Null {
		return never, err
	}
	if c.Kind != schema.String {
		return nil, fmt.Errorf("LIKE needs a string column, not %s", c)
	}
	var escape *string
	for i, arg := range args {
		switch l := arg.literal; {
		case l.kind == nullLiteral:
			return never, nil
		case l.kind != stringLiteral:
			return nil, fmt.Errorf("LIKE needs a string in single quotes, not %s", l)
		case i == 1:
			escape = &l.text
		}
	}
	p, err := compilePattern(args[0].literal.text, escape)
	if err != nil {
		return nil, err
	}
	if p.isPlain() {
		return newMembership(c, [][]byte{p.prefix()}, negated), nil
	}
	return &likeTest{column: c, pattern: p, negated: negated}, nil
}
