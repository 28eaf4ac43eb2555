//go:build !amd64

package parquetio

func skipGroupsBetween(_ []byte, offsets []int32, _, _ uint64) []int32 { return offsets }
