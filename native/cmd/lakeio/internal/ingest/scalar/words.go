package scalar

import "math"

// longestWord is the length of the longest word that has a meaning here.
const longestWord = len("-infinity")

type wordBuffer [longestWord]byte

// lower returns text with its ASCII letters in lower case, or nothing if it is too long to be a word.
func (b *wordBuffer) lower(text []byte) []byte {
	if len(text) > len(b) {
		return nil
	}
	for i, letter := range text {
		if letter-'A' < 26 {
			letter += 'a' - 'A'
		}
		b[i] = letter
	}
	return b[:len(text)]
}

// IsMissing reports whether text is a usual way to write that a number or a date is absent.
func IsMissing(text []byte) bool {
	var buffer wordBuffer
	switch string(buffer.lower(text)) {
	case "na", "n/a", "#n/a", "<na>", "nat", "null", "none", "nil":
		return true
	default:
		return false
	}
}

// NonFinite reads NaN and the infinities.
func NonFinite(text []byte) (value float64, ok bool) {
	var buffer wordBuffer
	switch string(buffer.lower(text)) {
	case "nan", "-nan":
		return math.NaN(), true
	case "inf", "+inf", "infinity", "+infinity":
		return math.Inf(1), true
	case "-inf", "-infinity":
		return math.Inf(-1), true
	default:
		return 0, false
	}
}

// Certainty says how surely a word is a truth value.
type Certainty uint8

// The certainties, in order.
const (
	Never   Certainty = iota
	IfAsked           // 1, 0, on and off
	IfBoth            // if its opposite occurs too: NO alone is Norway, and F a grade
	Always
)

// Truth reads a truth value, also as spreadsheets write it in German, French and Spanish.
func Truth(text []byte) (bool, Certainty) {
	var buffer wordBuffer
	switch string(buffer.lower(text)) {
	case "true":
		return true, Always
	case "false":
		return false, Always
	case "yes", "y", "t", "wahr", "vrai", "verdadero":
		return true, IfBoth
	case "no", "n", "f", "falsch", "faux", "falso":
		return false, IfBoth
	case "1", "on":
		return true, IfAsked
	case "0", "off":
		return false, IfAsked
	default:
		return false, Never
	}
}

// cursor reads text from left to right.
type cursor struct {
	text []byte
	at   int
}

func (c *cursor) done() bool { return c.at == len(c.text) }

// peek returns 0 at the end.
func (c *cursor) peek() byte {
	if c.at < len(c.text) {
		return c.text[c.at]
	}
	return 0
}

func (c *cursor) skip(b byte) bool {
	found := c.peek() == b
	if found {
		c.at++
	}
	return found
}

// spaces skips spaces, also the narrow one that Java and browsers put before AM.
func (c *cursor) spaces() bool {
	const narrow = "\u202f"
	start := c.at
	for c.skip(' ') {
	}
	if hasPrefix(c.text[c.at:], narrow) {
		c.at += len(narrow)
	}
	return c.at > start
}

// number reads digits. The value means nothing if there are over 18.
func (c *cursor) number() (value, digits int) {
	for _, b := range c.text[c.at:] {
		if b-'0' > 9 {
			break
		}
		value, digits = value*10+int(b-'0'), digits+1
	}
	c.at += digits
	return value, digits
}

// word reads ASCII letters, in lower case.
func (c *cursor) word(buffer *wordBuffer) []byte {
	start := c.at
	for (c.peek()|0x20)-'a' < 26 {
		c.at++
	}
	return buffer.lower(c.text[start:c.at])
}
