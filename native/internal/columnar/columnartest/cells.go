package columnartest

import (
	"errors"
	"io"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// Cells returns a column as plain values: nil for NULL, a string of Column.Value for a flat value,
// a []any of members for a struct, and a []any of such member lists for a list or a map.
func Cells(c *columnar.Column) []any {
	var members []any
	if c.Type.IsNested() {
		for _, row := range Rows(&columnar.Batch{Len: c.Children[0].Len, Columns: c.Children}) {
			members = append(members, row)
		}
	}
	cells := make([]any, c.Len)
	for i := range cells {
		switch {
		case c.IsNull(i):
		case c.Type.Kind == schema.Struct:
			cells[i] = members[i]
		case c.Type.IsNested():
			cells[i] = append([]any{}, members[c.Offsets[i]:c.Offsets[i+1]]...)
		default:
			cells[i] = string(c.Value(i))
		}
	}
	return cells
}

// Rows returns the cells of a batch, row by row.
func Rows(b *columnar.Batch) [][]any {
	rows := make([][]any, b.Len)
	for _, c := range b.Columns {
		for i, cell := range Cells(c) {
			rows[i] = append(rows[i], cell)
		}
	}
	return rows
}

// Drain returns all the rows of a stream, and closes it.
func Drain(s columnar.Stream) ([][]any, error) {
	defer s.Close()
	rows := [][]any{}
	for {
		b, err := s.Next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, err
		}
		rows = append(rows, Rows(b)...)
		b.Release()
	}
}

// FromRows is the inverse of Rows, into a new arena.
func FromRows(budget *offheap.Budget, fields []schema.Field, rows [][]any) *columnar.Batch {
	arena := budget.NewArena()
	return &columnar.Batch{Len: len(rows), Columns: fromRows(arena, fields, rows), Arena: arena}
}

func fromRows(arena *offheap.Arena, fields []schema.Field, rows [][]any) []*columnar.Column {
	columns := make([]*columnar.Column, len(fields))
	for c, f := range fields {
		cells := make([]any, len(rows))
		for i, row := range rows {
			if row != nil {
				cells[i] = row[c]
			}
		}
		columns[c] = FromCells(arena, f.Type, cells)
	}
	return columns
}

// FromCells is the inverse of Cells.
func FromCells(arena *offheap.Arena, t *schema.Type, cells []any) *columnar.Column {
	var (
		data, valid []byte
		members     [][]any
		offsets     = []int32{0}
	)
	for _, cell := range cells {
		valid = append(valid, 1)
		switch cell := cell.(type) {
		case nil:
			valid[len(valid)-1] = 0
			data = append(data, make([]byte, t.Width())...)
			if t.Kind == schema.Struct {
				members = append(members, nil)
			}
		case string:
			data = append(data, cell...)
		case []any:
			if t.Kind == schema.Struct {
				cell = []any{cell}
			}
			for _, entry := range cell {
				row, _ := entry.([]any)
				members = append(members, row)
			}
		}
		offsets = append(offsets, int32(len(data)+len(members)))
	}
	out := &columnar.Column{Type: t, Len: len(cells), Valid: append(arena.Bytes(len(valid))[:0], valid...)}
	if out.NullCount() == 0 {
		out.Valid = nil
	}
	if t.IsBytes() || t.Kind == schema.List || t.Kind == schema.Map {
		out.Offsets = append(offheap.Make[int32](arena, len(offsets))[:0], offsets...)
	}
	if t.IsNested() {
		out.Children = fromRows(arena, t.Fields, members)
	} else {
		out.Data = append(arena.Bytes(len(data))[:0], data...)
	}
	return out
}
