package records

// JSON is cut into a flat list of tokens, which point into its text. encoding/json would allocate for
// each value, cannot name a line, and refuses the NaN and Infinity that Python writes.

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// Kind is the kind of a JSON value.
type Kind uint8

// The kinds. NaN and the infinities are Numbers.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

func (k Kind) String() string {
	return [...]string{"null", "a boolean", "a number", "a string", "an array", "an object"}[k]
}

// Token is a value, or a key. Those inside an array or an object follow it, each key before its value.
type Token struct {
	Kind    Kind
	escaped bool

	// Next is the token after this value and all that is inside it.
	Next       int32
	start, end int32
}

// Tape is JSON values with their text.
type Tape struct {
	Tokens []Token

	text []byte
	eof  bool
	base int // the first token of the value that is being cut
}

// Raw returns a value as it is written.
func (t *Tape) Raw(i int32) []byte { return t.text[t.Tokens[i].start:t.Tokens[i].end] }

// Text is Raw, but gives the content of a string, for which it may use the buffer.
func (t *Tape) Text(i int32, buffer *[]byte) []byte {
	token := &t.Tokens[i]
	if token.Kind != String {
		return t.text[token.start:token.end]
	}
	content := t.text[token.start+1 : token.end-1]
	if token.escaped {
		*buffer = unescape((*buffer)[:0], content)
		return *buffer
	}
	return content
}

// Parse makes the tape hold the one value that text is.
func (t *Tape) Parse(text []byte) error {
	t.Tokens, t.text, t.eof, t.base = t.Tokens[:0], text, true, 0
	end, err := t.value(t.skipSpace(0), 1)
	if end = t.skipSpace(end); err == nil && end < len(text) {
		return t.expected(end, "the end")
	}
	return err
}

func (t *Tape) skipSpace(at int) int {
	for at < len(t.text) && t.text[at] <= ' ' && (t.text[at] == ' ' || t.text[at] == '\n' || t.text[at] == '\r' || t.text[at] == '\t') {
		at++
	}
	return at
}

var (
	errCutShort = errors.New("the text ends inside a value; it may have been cut short")
	errTooDeep  = fmt.Errorf("the record is nested over %d levels deep, which is the limit; flatten it", MaxDepth)
	errTooMany  = fmt.Errorf("the record has over %d keys and values, which is the limit; write one object for each row", MaxValues)
)

// longestAtom is more than any word or escape needs, so text that is wrong that far from the end of
// a block is not merely incomplete.
const longestAtom = 16

func (t *Tape) expected(at int, what string) error {
	switch {
	case !t.eof && at+longestAtom > len(t.text):
		return errMore
	case at >= len(t.text):
		return errCutShort
	default:
		found := t.text[at:min(at+longestAtom, len(t.text))]
		return fmt.Errorf("this is not JSON: %s stands where %s should; mend the line", Show(found), what)
	}
}

// value cuts the value at text[at], and returns its end, or the place of an error.
func (t *Tape) value(at, depth int) (end int, err error) {
	if at >= len(t.text) {
		return at, t.expected(at, "a value")
	}
	index := len(t.Tokens)
	if index-t.base >= MaxValues {
		return at, errTooMany
	}
	t.Tokens = append(t.Tokens, Token{})
	kind, escaped := String, false
	switch t.text[at] {
	case '"':
		end, escaped, err = t.endOfString(at + 1)
	case '{':
		kind = Object
		end, err = t.members(at+1, '}', depth)
	case '[':
		kind = Array
		end, err = t.members(at+1, ']', depth)
	default:
		kind, end, err = t.atom(at)
	}
	token := &t.Tokens[index]
	token.Kind, token.escaped, token.Next, token.start, token.end = kind, escaped, int32(len(t.Tokens)), int32(at), int32(end)
	return end, err
}

func (t *Tape) members(at int, closer byte, depth int) (_ int, err error) {
	if depth > MaxDepth {
		return at, errTooDeep
	}
	if at = t.skipSpace(at); t.is(at, closer) {
		return at + 1, nil
	}
	for {
		if closer == '}' {
			if !t.is(at, '"') {
				return at, t.expected(at, "a key in double quotes")
			}
			if at, err = t.value(at, depth); err != nil {
				return at, err
			}
			if at = t.skipSpace(at); !t.is(at, ':') {
				return at, t.expected(at, "a colon")
			}
			at = t.skipSpace(at + 1)
		}
		if at, err = t.value(at, depth+1); err != nil {
			return at, err
		}
		if at = t.skipSpace(at); t.is(at, closer) {
			return at + 1, nil
		}
		if !t.is(at, ',') {
			return at, t.expected(at, "a comma or "+string(closer))
		}
		at = t.skipSpace(at + 1)
	}
}

func (t *Tape) is(at int, b byte) bool { return at < len(t.text) && t.text[at] == b }

var words = [...]struct {
	text string
	kind Kind
}{{"null", Null}, {"true", Bool}, {"false", Bool}, {"NaN", Number}, {"Infinity", Number}, {"-Infinity", Number}}

func (t *Tape) atom(start int) (Kind, int, error) {
	at := start
	if t.text[at] == '-' {
		at++
	}
	end := t.endOfDigits(at)
	if end == at {
		for _, word := range &words {
			if rest := t.text[start:]; len(rest) >= len(word.text) && string(rest[:len(word.text)]) == word.text {
				return word.kind, start + len(word.text), nil
			}
		}
	}
	if end == at || t.text[at] == '0' && end > at+1 {
		return Null, start, t.expected(start, "a value")
	}
	if t.is(end, '.') {
		at, end = end+1, t.endOfDigits(end+1)
	}
	if end > at && (t.is(end, 'e') || t.is(end, 'E')) {
		if at = end + 1; t.is(at, '-') || t.is(at, '+') {
			at++
		}
		end = t.endOfDigits(at)
	}
	if end == at {
		return Null, at, t.expected(at, "a digit")
	}
	return Number, end, nil
}

func (t *Tape) endOfDigits(at int) int {
	for at < len(t.text) && t.text[at]-'0' <= 9 {
		at++
	}
	return at
}

func (t *Tape) endOfString(at int) (end int, escaped bool, err error) {
	for text := t.text; at < len(text); {
		if at+8 <= len(text) {
			word := binary.LittleEndian.Uint64(text[at:])
			found := matches(word, '"') | matches(word, '\\') | (word-lowBits*' ')&^word&highBits
			if at += bits.TrailingZeros64(found) / 8; found == 0 {
				continue
			}
		}
		switch text[at] {
		case '"':
			return at + 1, escaped, nil
		case '\\':
			_, size := escape(text[at:])
			if size == 0 {
				return at, false, t.expected(at, "the escape of a whole character")
			}
			at, escaped = at+size, true
		case '\n', '\r':
			return at, false, t.expected(at, "a closing quote")
		default:
			at++
		}
	}
	return at, false, t.expected(at, "a closing quote")
}

// escape reads the escape that text starts with. Its size is 0 if it stands for no character.
func escape(text []byte) (letter rune, size int) {
	if len(text) < 2 {
		return 0, 0
	}
	if at := bytes.IndexByte([]byte(`"\/bfnrt`), text[1]); at >= 0 {
		return rune("\"\\/\b\f\n\r\t"[at]), 2
	}
	if letter = codeUnit(text); letter >= 0 && !utf16.IsSurrogate(letter) {
		return letter, 6
	}
	if letter >= 0 {
		if letter = utf16.DecodeRune(letter, codeUnit(text[6:])); letter != utf8.RuneError {
			return letter, 12
		}
	}
	return 0, 0
}

func codeUnit(text []byte) rune {
	if len(text) >= 6 && text[0] == '\\' && text[1] == 'u' {
		if unit, err := strconv.ParseUint(string(text[2:6]), 16, 16); err == nil {
			return rune(unit)
		}
	}
	return -1
}

func unescape(out, text []byte) []byte {
	for at := bytes.IndexByte(text, '\\'); at >= 0; at = bytes.IndexByte(text, '\\') {
		letter, size := escape(text[at:])
		out, text = utf8.AppendRune(append(out, text[:at]...), letter), text[at+size:]
	}
	return append(out, text...)
}
