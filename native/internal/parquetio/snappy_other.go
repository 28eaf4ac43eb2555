//go:build !amd64

package parquetio

func moveSnappy(dst, src []byte, in, out int) (nextIn, nextOut int) {
	return moveSnappyPortable(dst, src, in, out)
}
