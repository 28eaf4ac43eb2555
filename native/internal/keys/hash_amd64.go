package keys

import "lakeio/native/internal/simd"

// hashGroups hashes leading groups of eight values, which lie end to end in data and have stride bytes
// each. hashes holds their seeds. It returns how many it did.
func hashGroups(hashes []uint32, data []byte, stride int) (done int) {
	const overrun = 16
	if !simd.Enabled || stride == 0 || len(data) < overrun {
		return 0
	}
	if done = min(len(hashes), (len(data)-overrun)/stride) &^ 7; done > 0 {
		murmurAVX2(hashes[:done], &data[0], stride)
	}
	return done
}

//go:noescape
func murmurAVX2(hashes []uint32, data *byte, stride int)
