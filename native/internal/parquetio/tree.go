package parquetio

import (
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"lakeio/native/internal/errs"
	"lakeio/native/internal/schema"
)

// node is a field with its place in Parquet's levels. The root is a struct of the columns. Reader
// and writer both build the tree from a file's schema elements, so they cannot disagree on it.
type node struct {
	name     string
	typ      *schema.Type
	parent   *node
	index    int // among the parent's children
	children []*node
	leaves   []*node // those at or under this node
	levels

	// Only in a leaf:
	ordinal  int // its chunk's place in a row group
	physical format.Type
	size     int // of a decoded physical value: 1 for a boolean, 0 for a byte array
	trust    trust
	exact    bool // its INT96 values may not be rounded
}

// levels says what the entries of the leaves under a field mean for the field's own column.
type levels struct {
	// An entry is a row of the column if its definition level is at least slot, and its repetition
	// level at most lists. That row is not NULL if the definition level is at least present.
	slot, present, lists byte
}

// inList returns the levels of the required element of a list with these levels.
func (l levels) inList() levels {
	return levels{slot: l.present + 1, present: l.present + 1, lists: l.lists + 1}
}

func (n *node) path() string {
	if n.parent == nil {
		return ""
	}
	return schema.Path(n.parent.path(), n.name)
}

// optional reports whether the field can be NULL where its parent is not.
func (n *node) optional() bool { return n.present > max(n.slot, n.parent.present) }

// element is a schema element with its children.
type element struct {
	*format.SchemaElement
	children []element
}

func (e element) repeated() bool { return e.RepetitionType.V == format.Repeated }

func (e element) converted(to deprecated.ConvertedType) bool {
	return e.ConvertedType.Valid && e.ConvertedType.V == to
}

// nest takes the first element of a depth-first list, and those under it.
func nest(list *[]format.SchemaElement, depth, pathBytes int) (element, error) {
	if len(*list) == 0 {
		return element{}, corrupt("its schema is cut short")
	}
	e := element{SchemaElement: &(*list)[0]}
	*list = (*list)[1:]
	pathBytes += len(e.Name)
	switch {
	case depth > 2*schema.MaxDepth:
		return e, errs.New(errs.InvalidInput, "a column is nested over %d levels deep; flatten it", schema.MaxDepth)
	case e.NumChildren.V > 0 && pathBytes > maxGroupPathBytes:
		return e, errs.New(errs.InvalidInput, "the name of a nested column is over %d bytes; rename it", maxGroupPathBytes)
	case !utf8.ValidString(e.Name) || uint32(e.RepetitionType.V) > uint32(format.Repeated):
		return e, corrupt("its schema is malformed")
	}
	for range e.NumChildren.V {
		child, err := nest(list, depth+1, pathBytes)
		if err != nil {
			return e, err
		}
		e.children = append(e.children, child)
	}
	return e, nil
}

func buildTree(list []format.SchemaElement) (*node, error) {
	top, err := nest(&list, 0, 0)
	if err != nil {
		return nil, err
	}
	if len(list) > 0 {
		return nil, corrupt("its schema has elements outside the root")
	}
	root := &node{typ: &schema.Type{Kind: schema.Struct}}
	if err := root.addFields(top.children, levels{}); err != nil {
		return nil, err
	}
	if len(root.children) > 0 {
		if err := schema.Validate(root.typ.Fields); err != nil {
			return nil, err
		}
	}
	root.collectLeaves(nil)
	return root, nil
}

func (n *node) collectLeaves(all []*node) []*node {
	first := len(all)
	if !n.typ.IsNested() {
		n.ordinal = first
		all = append(all, n)
	}
	for _, child := range n.children {
		all = child.collectLeaves(all)
	}
	n.leaves = all[first:len(all):len(all)]
	return all
}

func (n *node) addChild(e element, at levels, nullable bool) *node {
	if nullable {
		at.present++
	}
	child := &node{name: e.Name, typ: new(schema.Type), parent: n, index: len(n.children), levels: at}
	n.children = append(n.children, child)
	n.typ.Fields = append(n.typ.Fields, schema.Field{
		ID:       schema.FieldID(max(0, e.FieldID)),
		Name:     e.Name,
		Type:     child.typ,
		Nullable: nullable,
	})
	return child
}

func (n *node) addFields(elements []element, at levels) error {
	for _, e := range elements {
		child := n.addChild(e, at, e.RepetitionType.V == format.Optional)
		if e.repeated() {
			// A repeated field outside a LIST is a required list of required elements.
			child.typ.Kind = schema.List
			child = child.addChild(e, at.inList(), false)
		}
		if err := child.define(e); err != nil {
			return err
		}
	}
	return nil
}

// define gives n the type of an element, whatever the element's repetition.
func (n *node) define(e element) error {
	if len(e.children) == 0 {
		return n.defineLeaf(e)
	}
	_, isList := e.LogicalType.Value.(*format.ListType)
	_, isMap := e.LogicalType.Value.(*format.MapType)
	isList = isList || e.converted(deprecated.List)
	isMap = isMap || e.converted(deprecated.Map) || e.converted(deprecated.MapKeyValue)
	entry := e.children[0]
	switch {
	case !isList && !isMap || len(e.children) > 1 || !entry.repeated():
		n.typ.Kind = schema.Struct
		return n.addFields(e.children, n.levels)
	case isMap && len(entry.children) == 2:
		n.typ.Kind = schema.Map
		err := n.addFields(entry.children, n.inList())
		n.typ.Fields[0].Nullable = false // some writers call keys optional; a NULL one is refused when read
		return err
	case len(entry.children) != 1 || entry.children[0].repeated() || entry.Name == "array" || entry.Name == e.Name+"_tuple":
		// The older form of a list, in which the repeated field is itself the element.
		n.typ.Kind = schema.List
		return n.addChild(entry, n.inList(), false).define(entry)
	default:
		n.typ.Kind = schema.List
		return n.addFields(entry.children, n.inList())
	}
}
