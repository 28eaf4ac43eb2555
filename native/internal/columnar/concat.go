package columnar

import (
	"lakeio/native/internal/errs"
	"lakeio/native/internal/offheap"
	"lakeio/native/internal/schema"
)

// ErrTooLarge says that a result would outgrow 32-bit offsets. The caller can ask for fewer rows.
var ErrTooLarge = errs.New(errs.InvalidInput, "a column holds over 2 GiB in one batch; store smaller values")

// Concat copies one or more columns of a type, end to end, into the arena.
func Concat(arena *offheap.Arena, parts ...*Column) (*Column, error) {
	out := &Column{Type: parts[0].Type, Stride: commonStride(parts)}
	for _, p := range parts {
		out.Len += p.Len
	}
	out.Valid = concatValid(arena, parts, out.Len)

	// inner is each part's range of bytes, or of its children's rows.
	inner := func(p *Column) (int, int) {
		switch {
		case p.Offsets != nil:
			return int(p.Offsets[0]), int(p.Offsets[p.Len])
		case p.Type.Kind == schema.Struct:
			return 0, p.Len
		default:
			return 0, p.Len * p.Type.Width()
		}
	}
	total := 0
	for _, p := range parts {
		from, to := inner(p)
		total += to - from
	}
	if parts[0].Offsets != nil {
		if total > maxOffset {
			return nil, ErrTooLarge
		}
		if out.Offsets = concatOffsets(arena, parts, out.Len); out.Stride == 0 && out.Type.IsBytes() {
			out.Stride = StrideOf(out.Offsets)
		}
	}
	if !out.Type.IsNested() {
		out.Data = arena.Bytes(total)[:0]
		for _, p := range parts {
			from, to := inner(p)
			out.Data = append(out.Data, p.Data[from:to]...)
		}
		return out, nil
	}
	children := make([]*Column, len(parts))
	for i := range out.Type.Fields {
		for j, p := range parts {
			children[j] = p.Children[i].Slice(inner(p))
		}
		child, err := Concat(arena, children...)
		if err != nil {
			return nil, err
		}
		out.Children = append(out.Children, child)
	}
	return out, nil
}

func concatValid(arena *offheap.Arena, parts []*Column, n int) []byte {
	if !anyValidity(parts) {
		return nil
	}
	valid := arena.Bytes(n)
	rest := valid
	for _, p := range parts {
		if p.Valid == nil {
			Fill(rest[:p.Len], 1)
		} else {
			copy(rest, p.Valid)
		}
		rest = rest[p.Len:]
	}
	return valid
}

func concatOffsets(arena *offheap.Arena, parts []*Column, n int) []int32 {
	offsets := offheap.Make[int32](arena, n+1)
	offsets[0] = 0
	rest := offsets
	for _, p := range parts {
		shiftOffsets(rest, p.Offsets, rest[0]-p.Offsets[0])
		rest = rest[p.Len:]
	}
	return offsets
}

func anyValidity(columns []*Column) bool {
	for _, c := range columns {
		if c.Valid != nil {
			return true
		}
	}
	return false
}

// Fill sets every byte of b.
func Fill(b []byte, value byte) {
	if len(b) == 0 {
		return
	}
	b[0] = value
	for done := 1; done < len(b); done *= 2 {
		copy(b[done:], b[:done])
	}
}
