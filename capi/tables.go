package main

// #include "bridge.h"
import "C"

import lakeio "lakeio/native"

type snapshotReply struct {
	ID         lakeio.SnapshotID `json:"id"`
	TimeMicros int64             `json:"time_micros"`
	Operation  string            `json:"operation"`
}

func replyOf(s lakeio.Snapshot) snapshotReply {
	return snapshotReply{s.ID, s.Time.UnixMicro(), s.Operation}
}

//export goTableDescribe
func goTableDescribe(table C.lakeio_handle, schema *C.struct_ArrowSchema, out **C.char, c *C.lakeio_call) C.int {
	return enter(c, func(call *call) {
		description := must(call.onTable(table).Describe(call.ctx))
		call.reply(out, description)
		if schema != nil {
			exportSchema(description.Schema, schema)
		}
	})
}

//export goTableInspect
func goTableInspect(table C.lakeio_handle, text *C.bridge_text, out *C.struct_ArrowArrayStream, c *C.lakeio_call) C.int {
	return enter(c, func(call *call) {
		call.needs(out != nil, "out")
		exportStream(must(call.onTable(table).Inspect(call.ctx, request[lakeio.InspectOptions](call, text, "request_json"))), out)
	})
}

//export goTableCompact
func goTableCompact(table C.lakeio_handle, text *C.bridge_text, out **C.char, c *C.lakeio_call) C.int {
	return enter(c, func(call *call) {
		options := request[lakeio.CompactOptions](call, text, "request_json")
		call.reply(out, replyOf(must(call.onTable(table).Compact(call.ctx, options))))
	})
}
