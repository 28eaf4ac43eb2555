// Package scalar reads numbers, dates, times and truth values as people spell them. It never
// guesses: where a spelling has two readings, it says so and takes the choice from its caller.
package scalar

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/schema"
)

// Form says how a number was spelled.
type Form uint8

// The parts of a Form.
const (
	Marked     Form = 1 << iota // with a decimal mark
	Scientific                  // with an exponent
	Grouped                     // with points or commas between its thousands
	Twofold                     // as 1.234, which is a number under the other mark too
	Code                        // as an identifier may be: 007, +4420, 555 123 456, 12E3
	Accounting                  // as (5) or 5-
)

// Number is Mantissa × 10^Exponent.
type Number struct {
	// Mantissa is not negative, and ends in 0 only if Exponent is 0.
	Mantissa columnar.Int128
	// Digits counts the digits of Mantissa. Past schema.MaxPrecision, Mantissa has only the first.
	Digits   int
	Exponent int
	Negative bool
	Form     Form
}

// Parse reads text, whose decimal mark is '.' or ',', and reports whether it is a number.
func (n *Number) Parse(text []byte, mark byte) bool {
	return n.parsePlain(text, mark) || n.parseAny(text, mark)
}

// parsePlain takes the usual case: a sign, a mark and digits that fit a word.
func (n *Number) parsePlain(text []byte, mark byte) bool {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) == 0 || len(text) > 19 {
		return false
	}
	value, at := uint64(0), -1
	for i, b := range text {
		switch {
		case b-'0' <= 9:
			value = value*10 + uint64(b-'0')
		case b == mark && at < 0:
			at = i
		default:
			return false
		}
	}
	if at == 0 || at == len(text)-1 || text[0] == '0' && len(text) > 1 && at != 1 {
		return false
	}
	exponent, form := 0, Form(0)
	if at > 0 {
		if exponent, form = at+1-len(text), Marked; exponent == -3 && at <= 3 && text[0] != '0' {
			form |= Twofold
		}
		for exponent < 0 && value%10 == 0 {
			value, exponent = value/10, exponent+1
		}
	}
	digits := bits.Len64(value) * 1233 >> 12 // log10(2) in fixed point, which may be one short
	if value >= wholePowers[digits] {
		digits++
	}
	// Field by field: a literal is built on the stack and then copied, which stalls on its narrow stores.
	n.Mantissa.Lo, n.Mantissa.Hi, n.Digits, n.Exponent, n.Negative, n.Form = value, 0, digits, exponent, negative, form
	return true
}

var wholePowers = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

func (n *Number) parseAny(text []byte, mark byte) bool {
	*n = Number{}
	plus := len(text) > 0 && text[0] == '+'
	text = n.cutSign(text)
	rest, whole, separator, zeros := text, 0, "", 0
	for {
		run := n.take(rest, &zeros)
		if separator != "" && run != 3 {
			return false
		}
		rest, whole = rest[run:], whole+run
		next := separatorOf(rest, mark)
		if next == "" {
			break
		}
		if separator == "" && (run == 0 || run > 3 || text[0] == '0') || separator != "" && separator != next {
			return false
		}
		separator, rest = next, rest[len(next):]
	}
	fraction := 0
	if len(rest) > 0 && rest[0] == mark {
		if fraction = n.take(rest[1:], &zeros); fraction == 0 {
			n.Form |= Code // "1." is how lists are numbered
		}
		rest, n.Form = rest[1+fraction:], n.Form|Marked
	}
	if whole+fraction == 0 || len(rest) > 0 && !n.parseExponent(rest, whole) {
		return false
	}
	if n.Exponent += zeros - fraction; n.Digits == 0 {
		n.Exponent = 0
	}
	if separator == "." || separator == "," {
		n.Form |= Grouped
	}
	if whole > 1 && text[0] == '0' || (plus || separator == " ") && n.Form&(Marked|Scientific) == 0 {
		n.Form |= Code
	}
	if n.Form&Scientific == 0 && (separator == "" && whole > 0 && whole <= 3 && fraction == 3 && text[0] != '0' ||
		n.Form&(Grouped|Marked) == Grouped && whole <= 6) {
		n.Form |= Twofold
	}
	return true
}

func (n *Number) cutSign(text []byte) []byte {
	const minusSign = "\u2212"
	switch last := len(text) - 1; {
	case last < 1:
		return text
	case text[0] == '+':
		return text[1:]
	case text[0] == '-':
		text = text[1:]
	case hasPrefix(text, minusSign):
		text = text[len(minusSign):]
	case text[0] == '(' && text[last] == ')':
		text, n.Form = text[1:last], Accounting
	case text[last] == '-':
		text, n.Form = text[:last], Accounting
	default:
		return text
	}
	n.Negative = true
	return text
}

// take adds the digits that text starts with, and counts them. Zeros wait for a digit after them.
func (n *Number) take(text []byte, zeros *int) int {
	for i, b := range text {
		switch {
		case b-'0' > 9:
			return i
		case b == '0':
			*zeros += min(n.Digits, 1)
		default:
			for ; *zeros > 0; *zeros-- {
				n.push(0)
			}
			n.push(uint64(b - '0'))
		}
	}
	return len(text)
}

func (n *Number) push(digit uint64) {
	if n.Digits++; n.Digits > schema.MaxPrecision {
		n.Exponent++
		return
	}
	high, low := bits.Mul64(n.Mantissa.Lo, 10)
	low, carry := bits.Add64(low, digit, 0)
	n.Mantissa = columnar.Int128{Lo: low, Hi: n.Mantissa.Hi*10 + int64(high+carry)}
}

var separators = [...]string{".", ",", " ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"}

func separatorOf(text []byte, mark byte) string {
	if len(text) > 0 && text[0] != mark {
		for _, separator := range &separators {
			if hasPrefix(text, separator) {
				return separator
			}
		}
	}
	return ""
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

func (n *Number) parseExponent(text []byte, whole int) bool {
	c := cursor{text: text}
	if !c.skip('e') && !c.skip('E') {
		return false
	}
	negative := c.skip('-')
	if signed := negative || c.skip('+'); !signed && whole > 1 && n.Form&Marked == 0 {
		n.Form |= Code
	}
	exponent, digits := c.number()
	if negative {
		exponent = -exponent
	}
	n.Exponent, n.Form = n.Exponent+exponent, n.Form|Scientific
	return digits > 0 && digits <= 4 && c.done()
}

// Size returns how many digits the number needs before its mark, and after it.
func (n *Number) Size() (whole, scale int) {
	cut := max(0, n.Digits-schema.MaxPrecision)
	return max(0, n.Digits-cut+n.Exponent), max(0, cut-n.Exponent)
}

// Decimal returns the number times 10^scale, and whether that is whole and fits.
func (n *Number) Decimal(scale int) (columnar.Int128, bool) {
	value, exact := n.Mantissa.Shift(n.Exponent + scale)
	if n.Negative {
		value = value.Neg()
	}
	return value, exact && n.Digits <= schema.MaxPrecision
}

// Int64 returns the number, and whether it is whole and fits.
func (n *Number) Int64() (int64, bool) {
	if n.Exponent == 0 && n.Digits <= 18 {
		if n.Negative {
			return -int64(n.Mantissa.Lo), true
		}
		return int64(n.Mantissa.Lo), true
	}
	wide, exact := n.Decimal(0)
	value, fits := wide.Int64()
	return value, exact && fits
}

// Float returns the nearest float of 32 or 64 bits, and whether the number is in their range.
func (n *Number) Float(size int) (value float64, ok bool) {
	if size == 64 && n.Digits <= 15 && n.Exponent <= 0 && n.Exponent > -len(wholePowers) {
		// Both operands are exact, so the quotient is rounded once.
		value = float64(int64(n.Mantissa.Lo)) / float64(wholePowers[-n.Exponent])
	} else {
		var buffer [64]byte
		text := strconv.AppendInt(append(n.appendDigits(buffer[:0]), 'e'), int64(n.Exponent), 10)
		value, _ = strconv.ParseFloat(string(text), size) // it fails only with an infinity
	}
	if n.Negative {
		value = -value
	}
	return value, !math.IsInf(value, 0) && (value != 0 || n.Digits == 0)
}

// IsShort reports whether the number has so few digits that any float of this size keeps them.
func (n *Number) IsShort(size int) bool {
	if size == 32 {
		return n.Digits <= 6 && n.Exponent > -30 && n.Exponent < 30
	}
	return n.Digits <= 15 && n.Exponent > -290 && n.Exponent < 290
}

// IsShortest reports whether the float that is nearest to the number prints as the number.
func (n *Number) IsShortest(nearest float64, size int) bool { return n.printsAs(nearest, -1, size) }

// IsRounded reports whether that float does so when it is printed with the number's count of digits.
// So 0.10000000000000001 stands for the double 0.1, but 9007199254740993 for none.
func (n *Number) IsRounded(nearest float64, size int) bool {
	return n.printsAs(nearest, max(0, n.Digits-1), size)
}

func (n *Number) printsAs(value float64, precision, size int) bool {
	if n.Digits > schema.MaxPrecision {
		return false
	}
	var mine, theirs [64]byte
	printed := strconv.AppendFloat(theirs[:0], math.Abs(value), 'e', precision, size)
	if printed = printed[:bytes.IndexByte(printed, 'e')]; len(printed) > 1 {
		printed[1] = printed[0]
		printed = printed[1:]
	}
	return bytes.Equal(bytes.TrimRight(printed, "0"), bytes.TrimRight(n.appendDigits(mine[:0]), "0"))
}

func (n *Number) appendDigits(text []byte) []byte {
	if n.Mantissa.Hi == 0 {
		return strconv.AppendUint(text, n.Mantissa.Lo, 10)
	}
	high, low := bits.Div64(uint64(n.Mantissa.Hi), n.Mantissa.Lo, 1e19)
	text = strconv.AppendUint(text, high, 10)
	for place := 18; place >= 0; place-- {
		text = append(text, '0'+byte(low/wholePowers[place]%10))
	}
	return text
}
