package main

// #include "bridge.h"
import "C"

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"
	"unicode/utf8"
	"unsafe"

	lakeio "lakeio/native"
)

// A call is one entry from C.
//
// Every entry must recover from a panic anyway, so its steps report errors by panicking with a
// failure, through check and must. That leaves each entry a plain list of conversions.
type call struct {
	// ctx ends with the call, its token or its handle. lasting ends only with its token.
	ctx, lasting context.Context //nolint:containedctx // a call is its context
	cancel       context.CancelFunc

	lake     *entry // of the handle that the call is on
	cleanups []func()
}

type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func invalid(format string, args ...any) error {
	return lakeio.Errorf(lakeio.ErrInvalidInput, format, args...)
}

// enter runs the body of an exported function, and returns its code.
func enter(c *C.lakeio_call, body func(*call)) C.int {
	err := protect(func() {
		self := &call{lasting: context.Background()}
		if c != nil && c.cancel != 0 {
			self.lasting = must(lookup[*token](uint64(c.cancel), "cancel token")).ctx
		}
		self.ctx, self.cancel = context.WithCancel(self.lasting)
		defer self.end()
		body(self)
	})
	return report(c, err, "")
}

func protect(body func()) (err error) {
	defer func() {
		switch value := recover().(type) {
		case nil:
		case failure:
			err = value.error
		default:
			err = fmt.Errorf("this is a bug in lakeio; please report it: %v\n%s", value, debug.Stack())
		}
	}()
	// A bad pointer from the caller then fails this call, not the process.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	body()
	return nil
}

func report(c *C.lakeio_call, err error, prefix string) C.int {
	if err == nil {
		return C.LAKEIO_OK
	}
	class := lakeio.ClassOf(err)
	if c != nil {
		text := err.Error()
		if class == lakeio.ErrCancelled {
			text = "the call was cancelled, or its handle was closed"
		}
		buffer := unsafe.Slice((*byte)(unsafe.Pointer(&c.message[0])), len(c.message))
		text = strings.ToValidUTF8(strings.ReplaceAll(prefix+text, "\x00", `\0`), "\uFFFD")
		if len(text) >= len(buffer) {
			text = strings.ToValidUTF8(text[:len(buffer)-1], "")
		}
		buffer[copy(buffer, text)] = 0
	}
	return C.int(class)
}

func (c *call) end() {
	c.cancel()
	for _, cleanup := range c.cleanups {
		cleanup()
	}
}

func on[T any](c *call, handle C.lakeio_handle, kind string) T {
	e, value, err := acquire[T](uint64(handle), kind)
	check(err)
	stop := context.AfterFunc(e.life, c.cancel)
	c.cleanups = append(c.cleanups, func() { stop(); e.calls.Done() })
	if c.lake = e.owner; e.owner == nil {
		c.lake = e
	}
	return value
}

func (c *call) onLake(handle C.lakeio_handle) *lakeio.Lake {
	return on[*lakeio.Lake](c, handle, "lake")
}

func (c *call) onTable(handle C.lakeio_handle) *lakeio.Table {
	return on[*lakeio.Table](c, handle, "table")
}

func (c *call) onWriter(handle C.lakeio_handle) rowWriter {
	return on[rowWriter](c, handle, "writer")
}

// newHandle registers a value, which closes with the call's lake.
func (c *call) newHandle(value any) C.lakeio_handle {
	return C.lakeio_handle(must(handles.add(value, c.lake)))
}

func (c *call) needs(present bool, parameter string) {
	if !present {
		check(invalid("the argument %s is NULL; pass one", parameter))
	}
}

func (c *call) text(text *C.bridge_text, parameter string) string {
	c.needs(text != nil, parameter)
	value := C.GoString(text)
	if !utf8.ValidString(value) {
		check(invalid("the argument %s is not UTF-8; encode it so", parameter))
	}
	return value
}

// request decodes a JSON argument. NULL leaves the zero value.
func request[T any](c *call, text *C.bridge_text, parameter string) (value T) {
	if text == nil {
		return value
	}
	decoder := json.NewDecoder(strings.NewReader(c.text(text, parameter)))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&value)
	if _, end := decoder.Token(); err == nil && !errors.Is(end, io.EOF) {
		err = errors.New("text follows the value")
	}
	if err != nil && !errors.Is(err, lakeio.ErrInvalidInput) {
		err = invalid("the argument %s is not the JSON that lakeio.h describes: %w", parameter, err)
	}
	check(err)
	return value
}

// reply returns a value as JSON, if the caller wants it.
func (c *call) reply(out **C.char, value any) {
	if out != nil {
		text := C.CString(string(must(json.Marshal(value))))
		blank(out)
		*out = text
	}
}

// list makes an empty list "[]" rather than "null".
func list[T any](values []T) []T { return append([]T{}, values...) }
