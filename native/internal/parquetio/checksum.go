package parquetio

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
)

// Parquet's own checksums leave out page headers, the page index and the footer. Two additions,
// which other readers pass over, close those gaps.

// checksumsKey names a column chunk's metadata entry that holds its checksums, in base64.
const checksumsKey = "lakeio.crc32"

// checksums holds little-endian CRC-32s, at the places below.
type checksums []byte

const (
	columnIndexSum = iota
	offsetIndexSum
	firstHeaderSum // then one for each further page, in the file's order
)

func parseChecksums(text []byte) (checksums, error) {
	sums, err := base64.StdEncoding.AppendDecode([]byte{}, text)
	if err != nil {
		return nil, errBadMetadata
	}
	return sums, nil
}

func (s checksums) String() string { return base64.StdEncoding.EncodeToString(s) }

func (s checksums) with(data []byte) checksums {
	return binary.LittleEndian.AppendUint32(s, crc32.ChecksumIEEE(data))
}

// match reports whether data has checksum i. Anything matches in a chunk that has no checksums.
func (s checksums) match(i int, data []byte) bool {
	return s == nil || 4*i+4 <= len(s) && binary.LittleEndian.Uint32(s[4*i:]) == crc32.ChecksumIEEE(data)
}

// The seal stands right before the footer, and guards it where no catalog has its checksum. It
// holds sealMagic, the footer's length and the footer's CRC-32, both with the trailer. The length
// tells a footer that another tool has replaced from one that is damaged.
const (
	sealMagic = "LKIO"
	sealBytes = 12
)

func makeSeal(footer []byte) []byte {
	return checksums(binary.LittleEndian.AppendUint32([]byte(sealMagic), uint32(len(footer)))).with(footer)
}

// sealBroken reports whether the bytes before a footer are its seal, with another checksum.
func sealBroken(before, footer []byte) bool {
	if len(before) < sealBytes {
		return false
	}
	seal := before[len(before)-sealBytes:]
	return string(seal[:4]) == sealMagic && int(binary.LittleEndian.Uint32(seal[4:])) == len(footer) &&
		!checksums(seal[8:]).match(0, footer)
}
