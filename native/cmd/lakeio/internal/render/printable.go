package render

import (
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
)

// Printable escapes what a terminal would obey, or could not show: control characters, changes of
// writing direction, and bytes that are not UTF-8.
func Printable(text string) string { return string(appendPrintable(nil, []byte(text))) }

func appendPrintable(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == utf8.RuneError && size == 1:
			dst = append(dst, '\\', 'x', hexDigits[text[0]>>4], hexDigits[text[0]&15])
		case unicode.IsControl(r) || r > unicode.MaxASCII && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			var buffer [12]byte
			quoted := strconv.AppendQuoteRuneToASCII(buffer[:0], r)
			dst = append(dst, quoted[1:len(quoted)-1]...)
		default:
			dst = append(dst, text[:size]...)
		}
		text = text[size:]
	}
	return dst
}

// isPlain reports whether each byte prints as itself, in one column.
func isPlain(text []byte) bool {
	for _, b := range text {
		if b < ' ' || b > '~' {
			return false
		}
	}
	return true
}

// widths does not follow the locale: most terminals draw ambiguous characters narrow in all.
var widths = &runewidth.Condition{StrictEmojiNeutral: true}

const ellipsis = "…"

// appendCut appends text of more than so many columns, cut to them, and returns the columns used.
func appendCut(dst, text []byte, columns int) ([]byte, int) {
	if isPlain(text) {
		return append(append(dst, text[:columns-1]...), ellipsis...), columns
	}
	cut := widths.Truncate(string(text), columns, ellipsis)
	return append(dst, cut...), widths.StringWidth(cut)
}
