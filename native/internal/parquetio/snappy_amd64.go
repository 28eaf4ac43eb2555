package parquetio

// moveSnappy is moveSnappyPortable with conditional moves, which the compiler does not use for
// addresses. They shorten the wait from one tag to the next by a third.
//
//go:noescape
func moveSnappy(dst, src []byte, in, out int) (nextIn, nextOut int)
