package expr

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind int

const (
	endToken    tokenKind = iota
	wordToken             // a keyword or a bare name
	nameToken             // a quoted name
	stringToken           // its text is without the quotes, as is a quoted name's
	numberToken
	symbolToken
	unclosedToken // a quote that never ends
)

type token struct {
	kind       tokenKind
	text       string
	start, end int // bytes into the filter
}

// is reports whether the token is this symbol or, in any case, this keyword.
func (t token) is(text string) bool {
	// Equal lengths keep out the non-ASCII letters that fold to ASCII ones.
	return (t.kind == wordToken || t.kind == symbolToken) && len(t.text) == len(text) && strings.EqualFold(t.text, text)
}

// scan returns the first token at or after a position.
func scan(text string, position int) token {
	rest := strings.TrimLeftFunc(text[position:], unicode.IsSpace)
	start := len(text) - len(rest)
	first, length := utf8.DecodeRuneInString(rest)
	kind := symbolToken
	switch {
	case rest == "":
		kind = endToken
	case first == '\'':
		return scanQuoted(text, start, stringToken)
	case first == '"', first == '`':
		return scanQuoted(text, start, nameToken)
	case startsWithDigit(strings.TrimPrefix(rest, ".")):
		kind, length = numberToken, numberLength(rest)
	case first == '_', unicode.IsLetter(first):
		kind, length = wordToken, len(rest)-len(strings.TrimLeftFunc(rest, isWordRune))
	case len(rest) > 1:
		switch rest[:2] {
		case "<=", ">=", "<>", "!=", "==":
			length = 2
		}
	}
	return token{kind: kind, text: rest[:length], start: start, end: start + length}
}

// scanQuoted reads up to the closing quote. A doubled quote stands for itself.
func scanQuoted(text string, start int, kind tokenKind) token {
	quote := text[start : start+1]
	for end := start + 1; ; end++ {
		next := strings.Index(text[end:], quote)
		if next < 0 {
			return token{kind: unclosedToken, start: start, end: len(text)}
		}
		if end += next + 1; !strings.HasPrefix(text[end:], quote) {
			return token{kind: kind, text: strings.ReplaceAll(text[start+1:end-1], quote+quote, quote), start: start, end: end}
		}
	}
}

// numberLength takes in any letters that follow, so that 12abc is one bad number.
func numberLength(text string) int {
	for i, r := range text {
		signsExponent := (r == '+' || r == '-') && (text[i-1] == 'e' || text[i-1] == 'E')
		if !isWordRune(r) && r != '.' && !signsExponent {
			return i
		}
	}
	return len(text)
}

func startsWithDigit(text string) bool { return text != "" && text[0] >= '0' && text[0] <= '9' }

func isWordRune(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}
