// Command capi is liblakeio.so, the library behind include/lakeio.h. It converts handles, errors,
// JSON and Arrow C structs for package lakeio, and holds no table logic.
//
// Each function of the header is a C function in entries.c, which calls its twin here: goConnect
// for lakeio_connect, and so on.
package main

/*
#cgo CFLAGS: -I${SRCDIR}/../include -std=gnu99 -Wall
#include "bridge.h"
*/
import "C"

import lakeio "lakeio/native"

func main() {}

//export goInfo
func goInfo(out **C.char, c *C.lakeio_call) C.int {
	return enter(c, func(call *call) {
		call.needs(out != nil, "info_json")
		call.reply(out, map[string]any{
			"version":        lakeio.Release,
			"format_version": lakeio.FormatVersion,
			"handles":        handles.count(),
			"memory_bytes":   lakeio.MemoryInUse(),
		})
	})
}

//export goClose
func goClose(handle C.lakeio_handle, c *C.lakeio_call) C.int {
	return enter(c, func(call *call) { check(handles.close(call.ctx, uint64(handle))) })
}

//export goTokenCreate
func goTokenCreate(out *C.lakeio_handle, c *C.lakeio_call) C.int {
	return enter(c, func(call *call) {
		call.needs(out != nil, "token")
		*out = C.lakeio_handle(must(handles.add(newToken(), nil)))
	})
}

//export goCancel
func goCancel(handle C.lakeio_handle, c *C.lakeio_call) C.int {
	return enter(c, func(*call) { must(lookup[*token](uint64(handle), "cancel token")).cancel() })
}
