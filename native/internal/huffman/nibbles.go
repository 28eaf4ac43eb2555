package huffman

import (
	"cmp"
	"slices"
)

// In a code of nibbles every word has 4 bits or 8, and an escape is a nibble that starts a word of 8.
// Vector instructions decode 32 nibbles at once, where other codes need a lookup for every few bytes.
const (
	maxEscapes = 4

	// Such a code is taken unless its output would be this many times that of the best code.
	maxNibbleGrowth = 1.3

	// A description that is not itself compressed reaches only so far.
	nibbleAlphabet = 128
)

// describeNibbles returns the description of the best code of nibbles, and how many bits it makes
// of the counted bytes. It reports false if they are too many or not ASCII.
func describeNibbles(counts *[256]uint32) (description []byte, bits int, possible bool) {
	if slices.Max(counts[nibbleAlphabet:]) > 0 {
		return nil, 0, false
	}
	// Every word needs a byte. The spare ones go to bytes that may yet come, so control codes are last.
	var byCount [nibbleAlphabet]byte
	used := 0
	for i := range byCount {
		byCount[i] = byte(i+' ') % nibbleAlphabet
		used += int(min(1, counts[i]))
	}
	slices.SortStableFunc(byCount[:], func(a, b byte) int { return cmp.Compare(counts[b], counts[a]) })
	escapes := max(0, used-2) / 15 // each takes one short word, and gives 16 long ones
	if escapes > maxEscapes {
		return nil, 0, false
	}

	var weights [nibbleAlphabet]byte
	worded := byCount[:16+15*escapes]
	for rank, b := range worded {
		length := 4
		if rank >= 16-escapes {
			length = 8
		}
		weights[b] = byte(4 + 4*min(1, escapes) + 1 - length)
		bits += length * int(counts[b])
	}
	last := slices.Max(worded)
	weights[last] = 0 // a reader infers it
	description = []byte{directWeights - 1 + last}
	for b := byte(0); b < last; b += 2 {
		description = append(description, weights[b]<<4|weights[b+1])
	}
	return description, bits, true
}

// nibbleTable is a code of nibbles in the form that the kernels read.
type nibbleTable struct {
	escapes int
	short   [16]byte // by word; 0 for an escape

	// long[i] is, by second nibble, the XOR of the bytes of the i-th escape from the highest and of the
	// one before it. The kernel looks a word up in the tables up to its own, and XORs what it finds.
	long [maxEscapes][16]byte

	byNextBits [256]byte
}

// escapes reports false if the code is not one of nibbles.
func (c *code) escapes() (int, bool) {
	escapes := 16 - len(c.ofLength(4))
	return escapes, escapes <= maxEscapes && len(c.ofLength(8)) == 16*escapes
}

// load reports false if the code is not one of nibbles.
func (t *nibbleTable) load(c *code) (is bool) {
	if t.escapes, is = c.escapes(); !is {
		return false
	}
	short, long := c.ofLength(4), c.ofLength(8)
	t.short, t.long = [16]byte{}, [maxEscapes][16]byte{}
	copy(t.short[t.escapes:], short)
	copy(t.byNextBits[:], long)
	for word := len(long); word < len(t.byNextBits); word++ {
		t.byNextBits[word] = t.short[word>>4]
	}
	var before [16]byte
	for i := range t.escapes {
		for j, b := range long[16*(t.escapes-1-i):][:16] {
			t.long[i][j], before[j] = b^before[j], b
		}
	}
	return true
}

// unpack does what that of lookupTable does, which is its twin. It needs simd.Enabled.
func (t *nibbleTable) unpack(dst, src []byte, streams *[4]stream, c *code) bool {
	for i := range streams {
		s := &streams[i]
		if s.unread%4 != 0 {
			return false
		}
		unpackNibbleGroups(dst, src, s, t)
		for s.out < s.end && s.unread > s.floor {
			// As many words as one load is sure to hold.
			next := s.peek(src)
			for stop := min(s.end, s.out+7); s.out < stop && s.unread > s.floor; s.out++ {
				b := t.byNextBits[next>>56]
				dst[s.out], next, s.unread = b, next<<(c.lengths[b]&63), s.unread-int(c.lengths[b])
			}
		}
		if s.out != s.end || s.unread != s.floor {
			return false
		}
	}
	return true
}

// nibblePacker is a code of nibbles in the form that the packing kernel reads.
type nibblePacker struct {
	escapes int

	// words[i] is the XOR of the entries of the bytes from 16*i and of the 16 before them. An entry is
	// a word with one of the marks, or 0 for a byte that has none.
	words [nibbleAlphabet]byte

	// spread takes a stream's nibbles, one in each byte, before they are paired.
	spread [maxBlockBytes/2 + 64]byte
}

const shortMark, longMark = 0x40, 0x80

// load reports false if the code is not one of nibbles for ASCII.
func (p *nibblePacker) load(c *code) (is bool) {
	if p.escapes, is = c.escapes(); !is || slices.Max(c.lengths[nibbleAlphabet:]) > 0 {
		return false
	}
	var before [16]byte
	for b, length := range c.lengths[:nibbleAlphabet] {
		entry := byte(0)
		switch length {
		case 4:
			entry = shortMark | byte(c.words[b])
		case 8:
			entry = longMark | byte(c.words[b])
		}
		p.words[b], before[b%16] = entry^before[b%16], entry
	}
	return true
}
