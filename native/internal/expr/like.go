package expr

import (
	"bytes"
	"fmt"
	"unicode/utf8"
)

// likeTest is LIKE or NOT LIKE.
type likeTest struct {
	column
	pattern pattern
	negated bool
}

func (t *likeTest) match(source columnSource, out []byte) {
	data := t.load(source)
	for i := range out {
		out[i] = flag(t.pattern.matches(data.Value(i)))
	}
	settle(out, t.negated, data)
}

func (t *likeTest) mayMatch(source statsSource) bool {
	s, prefix := t.summarize(source), t.pattern.prefix()
	if !s.mayValue || t.negated {
		return s.mayValue
	}
	return (s.max == nil || bytes.Compare(s.max, prefix) >= 0) &&
		(bytes.Compare(s.min, prefix) <= 0 || bytes.HasPrefix(s.min, prefix))
}

// pattern is the stretches between the % signs. Each spans a fixed number of characters, so taking
// the first fit of each is right, and no pattern takes exponential time.
type pattern []stretch

// stretch is the texts between the _ signs.
type stretch struct {
	texts      [][]byte
	characters int
}

func compilePattern(text string, escape *string) (pattern, error) {
	if escape != nil && utf8.RuneCountInString(*escape) != 1 {
		return nil, fmt.Errorf("the ESCAPE of LIKE must be one character, not %s", excerpt(*escape))
	}
	p, escaped := pattern{{texts: [][]byte{{}}}}, false
	for _, r := range text {
		last := &p[len(p)-1]
		switch {
		case !escaped && escape != nil && string(r) == *escape:
			escaped = true
		case !escaped && r == '%':
			if len(p) == 1 || last.characters > 0 {
				p = append(p, stretch{texts: [][]byte{{}}})
			}
		case !escaped && r == '_':
			last.texts = append(last.texts, nil)
			last.characters++
		default:
			end := &last.texts[len(last.texts)-1]
			*end, escaped = utf8.AppendRune(*end, r), false
			last.characters++
		}
	}
	if escaped {
		return nil, fmt.Errorf("the pattern %s ends in its escape character; double it", excerpt(text))
	}
	return p, nil
}

// isPlain reports whether the pattern has no wildcard.
func (p pattern) isPlain() bool { return len(p) == 1 && len(p[0].texts) == 1 }

// prefix returns what every match starts with.
func (p pattern) prefix() []byte { return p[0].texts[0] }

func (p pattern) matches(value []byte) bool {
	value, ok := p[0].cutPrefix(value)
	if !ok || len(p) == 1 {
		return ok && len(value) == 0
	}
	for i := 1; i < len(p)-1; i++ {
		if value, ok = p[i].cutFirst(value); !ok {
			return false
		}
	}
	return p[len(p)-1].isSuffix(value)
}

func (s *stretch) cutPrefix(value []byte) (rest []byte, ok bool) {
	for i, text := range s.texts {
		if i > 0 {
			if len(value) == 0 {
				return nil, false
			}
			value = skipCharacter(value)
		}
		if value, ok = bytes.CutPrefix(value, text); !ok {
			return nil, false
		}
	}
	return value, true
}

// cutFirst returns what follows the first fit of a stretch that is not empty.
func (s *stretch) cutFirst(value []byte) (rest []byte, ok bool) {
	for len(value) >= s.characters {
		at := bytes.Index(value, s.texts[0])
		if at < 0 {
			break
		}
		if rest, ok = s.cutPrefix(value[at:]); ok {
			return rest, true
		}
		value = skipCharacter(value[at:])
	}
	return nil, false
}

func (s *stretch) isSuffix(value []byte) bool {
	if len(s.texts) == 1 {
		return bytes.HasSuffix(value, s.texts[0])
	}
	start := len(value)
	for range s.characters {
		_, size := utf8.DecodeLastRune(value[:start])
		start -= size
	}
	rest, ok := s.cutPrefix(value[start:])
	return ok && len(rest) == 0
}

func skipCharacter(value []byte) []byte {
	_, size := utf8.DecodeRune(value)
	return value[size:]
}
