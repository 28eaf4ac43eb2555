package main

// #include "bridge.h"
import "C"

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
)

// cdata drops the metadata and nullability of a map's key and value, but keeps those of a list of
// structs. So borrowSchema presents each map as such a list, and restoreMaps turns it back.
var listFormat = C.CString("+l")

func isMap(schema *C.struct_ArrowSchema) bool { return C.GoString(schema.format) == "+m" }

func restoreFields(fields []arrow.Field, parent *C.struct_ArrowSchema) []arrow.Field {
	for i, child := range unsafe.Slice(parent.children, parent.n_children) {
		fields[i].Type = restoreMaps(fields[i].Type, child)
	}
	return fields
}

func restoreMaps(imported arrow.DataType, from *C.struct_ArrowSchema) arrow.DataType {
	if dictionary, ok := imported.(*arrow.DictionaryType); ok {
		dictionary.ValueType = restoreMaps(dictionary.ValueType, from.dictionary)
	}
	nested, ok := imported.(arrow.NestedType)
	if !ok {
		return imported
	}
	fields := restoreFields(nested.Fields(), from)
	switch t := imported.(type) {
	case *arrow.StructType:
		return arrow.StructOf(fields...)
	case *arrow.ListType:
		if entry, ok := fields[0].Type.(*arrow.StructType); ok && isMap(from) {
			key := entry.Field(0)
			key.Nullable = false
			return arrow.MapOfFields(key, entry.Field(1))
		}
		return arrow.ListOfField(fields[0])
	case *arrow.LargeListType:
		return arrow.LargeListOfField(fields[0])
	case *arrow.FixedSizeListType:
		return arrow.FixedSizeListOfField(t.Len(), fields[0])
	case *arrow.ListViewType:
		return arrow.ListViewOfField(fields[0])
	case *arrow.LargeListViewType:
		return arrow.LargeListViewOfField(fields[0])
	case *arrow.RunEndEncodedType:
		return arrow.RunEndEncodedOf(fields[0].Type, fields[1].Type)
	default:
		return imported
	}
}
