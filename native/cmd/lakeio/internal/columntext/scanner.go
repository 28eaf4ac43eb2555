package columntext

import (
	"fmt"
	"strings"
	"unicode"

	"lakeio/native/internal/errs"
)

// scanner reads the text from left to right. After its first error it finds nothing more, so the
// parser need not check each step.
type scanner struct {
	rest string
	err  error
}

func (s *scanner) fail(format string, args ...any) {
	if s.err == nil {
		s.err = errs.New(errs.InvalidInput, format, args...)
	}
	s.rest = ""
}

func (s *scanner) expected(what string) {
	found := "the end"
	if s.skipSpace(); s.rest != "" {
		found = fmt.Sprintf("%.30q", s.rest)
	}
	s.fail("expected %s in the columns, and found %s", what, found)
}

func (s *scanner) skipSpace() { s.rest = strings.TrimLeftFunc(s.rest, unicode.IsSpace) }

func isWordPart(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '.'
}

// word returns "" if none comes next.
func (s *scanner) word() string {
	s.skipSpace()
	rest := strings.TrimLeftFunc(s.rest, isWordPart)
	word := s.rest[:len(s.rest)-len(rest)]
	s.rest = rest
	return word
}

// keywords takes these words, in any case, if they all come next.
func (s *scanner) keywords(phrase string) bool {
	start := s.rest
	for word := range strings.FieldsSeq(phrase) {
		if !strings.EqualFold(s.word(), word) {
			s.rest = start
			return false
		}
	}
	return true
}

// take takes the sign if it comes next.
func (s *scanner) take(sign string) (found bool) {
	s.skipSpace()
	s.rest, found = strings.CutPrefix(s.rest, sign)
	return found
}

func (s *scanner) need(sign string) {
	if !s.take(sign) {
		s.expected(fmt.Sprintf("%q", sign))
	}
}

// quoted takes text between two such quotes, in which a quote is doubled.
func (s *scanner) quoted(quote string) (text string, found bool) {
	if !s.take(quote) {
		return "", false
	}
	var parts []string
	for more := true; more; s.rest, more = strings.CutPrefix(s.rest, quote) {
		part, rest, closed := strings.Cut(s.rest, quote)
		if !closed {
			s.fail("the quote before %.30q is not closed", s.rest)
			return "", false
		}
		parts, s.rest = append(parts, part), rest
	}
	return strings.Join(parts, quote), true
}

// parameters takes a list in parentheses, if one comes next.
func (s *scanner) parameters() []string {
	if !s.take("(") {
		return nil
	}
	inside, rest, closed := strings.Cut(s.rest, ")")
	if s.rest = rest; !closed {
		s.expected(`")"`)
	}
	return Split(inside)
}

// Split cuts a list at the commas that are outside parentheses, and trims its items.
func Split(list string) []string {
	var items []string
	depth, start := 0, 0
	for i, r := range list {
		switch {
		case r == '(':
			depth++
		case r == ')':
			depth--
		case r == ',' && depth == 0:
			items, start = append(items, strings.TrimSpace(list[start:i])), i+1
		}
	}
	return append(items, strings.TrimSpace(list[start:]))
}
