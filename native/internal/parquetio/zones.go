package parquetio

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"lakeio/native/internal/schema"
)

// Parquet says only that a timestamp is an instant. The name of its zone travels in an Arrow
// schema, under this key of the footer's metadata.
const (
	arrowSchemaKey = "ARROW:schema"
	utc            = "UTC"
	maxZoneBytes   = 255
)

func hasNamedZone(fields []schema.Field) bool {
	return slices.ContainsFunc(fields, func(f schema.Field) bool {
		return f.Type.Zone != "" && f.Type.Zone != utc || hasNamedZone(f.Type.Fields)
	})
}

func encodeArrowSchema(fields []schema.Field) (string, error) {
	const endOfStream = 8
	var stream bytes.Buffer
	if err := ipc.NewWriter(&stream, ipc.WithSchema(schema.ToArrow(fields))).Close(); err != nil {
		return "", err
	}
	return base64.StdEncoding.EncodeToString(stream.Bytes()[:stream.Len()-endOfStream]), nil
}

// Slots and union members of Arrow's Message.fbs and Schema.fbs.
const (
	messageHeader = 2
	schemaFields  = 1
	fieldTypeKind = 2
	fieldType     = 3
	fieldChildren = 5
	timestampZone = 1
	timestampKind = 10
)

// applyZones names the zones of the tree's instants, as far as the Arrow schema is intact. It
// follows the tree, so a hostile schema costs no more than the tree's size; arrow-go's reader
// would allocate whatever the schema claims.
func applyZones(root *node, encoded []byte) {
	if !slices.ContainsFunc(root.leaves, func(n *node) bool { return n.typ.Zone != "" }) {
		return
	}
	message, err := base64.StdEncoding.AppendDecode(nil, encoded)
	message = bytes.TrimPrefix(message, []byte{0xff, 0xff, 0xff, 0xff})
	if err != nil || len(message) < 4 {
		return
	}
	b := flatbuffer(message[4:]) // after its length
	b.nameZones(root.children, b.child(b.child(b.number(0, 4), messageHeader), schemaFields))
}

// flatbuffer is read by positions, of which 0 stands for all that is missing or out of bounds.
type flatbuffer []byte

func (b flatbuffer) number(at, size int) int {
	var word [4]byte
	if at >= 0 && at+size <= len(b) {
		copy(word[:size], b[at:])
	}
	return int(int32(binary.LittleEndian.Uint32(word[:])))
}

// slot returns the position of a table's field.
func (b flatbuffer) slot(table, id int) int {
	index, entry := table-b.number(table, 4), 4+2*id
	if table <= 0 || entry >= b.number(index, 2) || b.number(index+entry, 2) == 0 {
		return 0
	}
	return table + b.number(index+entry, 2)
}

func (b flatbuffer) follow(at int) int {
	if at <= 0 {
		return 0
	}
	return max(0, at+b.number(at, 4))
}

func (b flatbuffer) child(table, id int) int { return b.follow(b.slot(table, id)) }

func (b flatbuffer) nameZones(nodes []*node, vector int) {
	if vector == 0 || b.number(vector, 4) != len(nodes) {
		return
	}
	for i, n := range nodes {
		field := b.follow(vector + 4 + 4*i)
		children := b.child(field, fieldChildren)
		if n.typ.Kind == schema.Map { // Arrow has a struct between a map and its key and value
			children = b.child(b.follow(children+4), fieldChildren)
		}
		b.nameZones(n.children, children)
		if n.typ.Zone == "" || b.number(b.slot(field, fieldTypeKind), 1) != timestampKind {
			continue
		}
		text := b.child(b.child(field, fieldType), timestampZone)
		if size := b.number(text, 4); text > 0 && size > 0 && size <= min(maxZoneBytes, len(b)-text-4) {
			if zone := b[text+4:][:size]; utf8.Valid(zone) && !slices.Contains(zone, 0) {
				n.typ.Zone = string(zone)
			}
		}
	}
}
