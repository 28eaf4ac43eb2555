package main

// #include "bridge.h"
import "C"

import lakeio "lakeio/native"

type scanRequest struct {
	lakeio.ScanOptions
	ChangesAfter *lakeio.SnapshotID `json:"changes_after"`
	Net          bool               `json:"net"`
}

func (c *call) scan(table C.lakeio_handle, text *C.bridge_text) *lakeio.Scan {
	return request[scanRequest](c, text, "scan_json").plan(c, table)
}

func (r scanRequest) plan(c *call, table C.lakeio_handle) *lakeio.Scan {
	switch t := c.onTable(table); {
	case r.Net:
		c.needs(r.ChangesAfter != nil, "changes_after")
		return must(t.NetChanges(c.ctx, *r.ChangesAfter, r.ScanOptions))
	case r.ChangesAfter != nil:
		return must(t.Changes(c.ctx, *r.ChangesAfter, r.ScanOptions))
	default:
		return must(t.Scan(c.ctx, r.ScanOptions))
	}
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
		r := request[struct {
			scanRequest
			lakeio.Division
		}](call, text, "scan_json")
		scan := r.plan(call, table)
		call.reply(out, map[string]any{"snapshot": scan.Snapshot(), "splits": list(must(scan.Divide(call.ctx, r.Division)))})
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
