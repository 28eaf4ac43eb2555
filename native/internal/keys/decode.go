package keys

import (
	"bytes"
	"encoding/binary"
	"math"

	"lakeio/native/internal/schema"
)

// DecodeNullable is the inverse of EncodeNullable for one row. Each value is in the form of
// Column.Value, or nil for a NULL. It returns false if the bytes do not fit the types.
func DecodeNullable(encoded []byte, types []*schema.Type) ([][]byte, bool) {
	values := make([][]byte, len(types))
	for i, t := range types {
		if len(encoded) == 0 {
			return nil, false
		}
		present := encoded[0] == 1
		if encoded = encoded[1:]; !present {
			continue
		}
		switch width := encodedWidth(t); {
		case width > len(encoded):
			return nil, false
		case width > 0:
			values[i], encoded = decodeFixed(encoded[:width], t), encoded[width:]
		case i == len(types)-1:
			values[i], encoded = append([]byte{}, encoded...), nil
		default:
			// Escaping leaves two zeros in a row only at the end.
			escaped, rest, ended := bytes.Cut(encoded, []byte{0, 0})
			if !ended {
				return nil, false
			}
			values[i], encoded = append([]byte{}, bytes.ReplaceAll(escaped, []byte{0, 0xff}, []byte{0})...), rest
		}
	}
	return values, len(encoded) == 0
}

func decodeFixed(encoded []byte, t *schema.Type) []byte {
	if t.Kind == schema.FixedBinary {
		return encoded
	}
	word := binary.BigEndian.Uint64(encoded) ^ signBit
	if t.IsFloat() && int64(word) < 0 {
		word ^= math.MaxInt64
	}
	switch t.Kind {
	case schema.Decimal:
		return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, binary.BigEndian.Uint64(encoded[8:])), word)
	case schema.Float32:
		word = uint64(math.Float32bits(float32(math.Float64frombits(word))))
	}
	return binary.LittleEndian.AppendUint64(nil, word)[:t.Width()]
}
