package changes

import (
	"encoding/binary"
	"math"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/schema"
)

// appendRow appends bytes that are equal exactly when rows are. NaN equals NaN, and -0 is not 0.
func appendRow(out []byte, columns []*columnar.Column, row int) []byte {
	const null, present, nan = 0, 1, 2
	for _, c := range columns {
		switch {
		case c.IsNull(row):
			out = append(out, null)
		case isNaN(c, row):
			out = append(out, nan)
		case c.Type.Kind == schema.Struct:
			out = appendRow(append(out, present), c.Children, row)
		case c.Offsets == nil:
			out = append(append(out, present), c.Value(row)...)
		default:
			first, end := int(c.Offsets[row]), int(c.Offsets[row+1])
			out = binary.AppendUvarint(append(out, present), uint64(end-first))
			if c.Type.IsBytes() {
				out = append(out, c.Data[first:end]...)
				continue
			}
			for entry := first; entry < end; entry++ {
				out = appendRow(out, c.Children, entry)
			}
		}
	}
	return out
}

func isNaN(c *columnar.Column, row int) bool {
	return c.Type.IsFloat() && (c.Type.Width() == 4 && math.IsNaN(float64(columnar.Values[float32](c)[row])) ||
		c.Type.Width() == 8 && math.IsNaN(columnar.Values[float64](c)[row]))
}
