package huffman

import "math/bits"

const (
	// A group is 16 bytes of a stream. Its loads, which take in the next group, reach back over
	// groupReach bytes from its end, and its stores cover at most groupOut.
	groupIn    = 16
	groupReach = 40
	groupOut   = 32
)

// keptPlaces[mask] lists the places of the mask's 1 bits, one in each byte. The second half of the
// table counts them from 8. Each load takes the next entry too.
var keptPlaces = func() (table [2*256 + 1]uint64) {
	for mask := range uint(256) {
		for n, left := 0, mask; left != 0; n, left = n+1, left&(left-1) {
			table[mask] |= uint64(bits.TrailingZeros(left)) << (8 * n)
		}
		table[256+mask] = table[mask] + 0x0808080808080808
	}
	return table
}()

// unpackNibbleGroups advances a stream until it is near its end.
func unpackNibbleGroups(dst, src []byte, s *stream, t *nibbleTable) {
	for {
		end := (s.unread + 7) / 8
		groups := min((end-max(s.floor/8+groupIn, groupReach)+groupIn)/groupIn, (s.end-s.out)/groupOut)
		if groups <= 0 {
			return
		}
		written, skip := unpackNibblesAVX2(&dst[s.out], &src[end-groupIn], groups, -s.unread&7/4, t, &keptPlaces)
		s.out, s.unread = s.out+written, 8*(end-groups*groupIn)-4*skip
	}
}

// unpackNibblesAVX2 decodes the group at src and those before it. skip is 1 if the next nibble belongs
// to a word that has been decoded, and otherwise 0.
//
//go:noescape
func unpackNibblesAVX2(dst, src *byte, groups, skip int, t *nibbleTable, places *[2*256 + 1]uint64) (written, skipNext int)

// nibblePlaces[mask] orders the nibbles of 8 words, last word first, and leaves out the high one of
// each whose bit is 0.
var nibblePlaces = func() (table [256][16]byte) {
	for mask := range table {
		places := table[mask][:0]
		for word := byte(7); word < 8; word-- {
			if places = append(places, 2*word); mask>>word&1 == 1 {
				places = append(places, 2*word+1)
			}
		}
	}
	return table
}()

// packNibbleGroups is packGroups for a code of nibbles.
func packNibbleGroups(p *packer, dst, src []byte, t *nibblePacker) (left int) {
	if left = len(src) % groupOut; left == len(src) {
		return left
	}
	_ = t.spread[2*len(src)]
	nibbles, complete := packNibblesAVX2(&dst[0], &src[len(src)-groupOut], len(src)/groupOut, t, &nibblePlaces)
	*p = packer{size: nibbles / 2, position: uint64(nibbles % 2 * 4)}
	if nibbles%2 == 1 {
		p.held = uint64(t.spread[nibbles-1])
	}
	if !complete {
		p.position += lacking
	}
	return left
}

// packNibblesAVX2 packs the 32 bytes at src and the groups before them, and writes at most as many.
//
//go:noescape
func packNibblesAVX2(dst, src *byte, groups int, t *nibblePacker, places *[256][16]byte) (nibbles int, complete bool)
