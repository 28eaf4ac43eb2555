package main

// #include "bridge.h"
import "C"

import lakeio "lakeio/native"

func (c *call) scan(table C.lakeio_handle, text *C.bridge_text) *lakeio.Scan {
	r := request[struct {
		lakeio.ScanOptions
		ChangesAfter *lakeio.SnapshotID `json:"changes_after"`
	}](c, text, "scan_json")
	if r.ChangesAfter != nil {
		return must(c.onTable(table).Changes(c.ctx, *r.ChangesAfter, r.ScanOptions))
	}
	return must(c.onTable(table).Scan(c.ctx, r.ScanOptions))
}

//export goGet
func goGet(table C.lakeio_handle, text *C.bridge_text, keys, out *C.struct_ArrowArrayStream, c *C.lakeio_call) C.int {
	return enter(c, func(call *call) {
		call.needs(out != nil, "out")
		scan := must(call.onTable(table).Get(call.ctx, call.input(keys), request[lakeio.ScanOptions](call, text, "scan_json")))
		exportStream(must(scan.Read(call.lasting)), out)
	})
}

//export goScan
func goScan(table C.lakeio_handle, text *C.bridge_text, out *C.struct_ArrowArrayStream, c *C.lakeio_call) C.int {
	return enter(c, func(call *call) {
		call.needs(out != nil, "out")
		exportStream(must(call.scan(table, text).Read(call.lasting)), out)
	})
}

//export goScanCount
func goScanCount(table C.lakeio_handle, text *C.bridge_text, out *C.int64_t, c *C.lakeio_call) C.int {
	return enter(c, func(call *call) {
		call.needs(out != nil, "rows")
		*out = C.int64_t(must(call.scan(table, text).Count(call.ctx)))
	})
}

//export goScanPlan
func goScanPlan(table C.lakeio_handle, text *C.bridge_text, out **C.char, c *C.lakeio_call) C.int {
	return enter(c, func(call *call) {
		call.needs(out != nil, "plan_json")
		scan := call.scan(table, text)
		call.reply(out, map[string]any{"snapshot": scan.Snapshot(), "splits": must(scan.Splits())})
	})
}

//export goSplitRead
func goSplitRead(lake C.lakeio_handle, text *C.bridge_text, skip C.int64_t, out *C.struct_ArrowArrayStream, c *C.lakeio_call) C.int {
	return enter(c, func(call *call) {
		split := request[*lakeio.Split](call, text, "split_json")
		call.needs(split != nil, "split_json")
		call.needs(out != nil, "out")
		exportStream(must(call.onLake(lake).ReadSplit(call.lasting, split, int64(skip))), out)
	})
}

//export goParquetRead
func goParquetRead(text *C.bridge_text, out *C.struct_ArrowArrayStream, c *C.lakeio_call) C.int {
	return enter(c, func(call *call) {
		call.needs(out != nil, "out")
		r := request[struct {
			URI string `json:"uri"`
			lakeio.ReadParquetOptions
		}](call, text, "request_json")
		exportStream(must(lakeio.ReadParquet(call.lasting, r.URI, r.ReadParquetOptions)), out)
	})
}
