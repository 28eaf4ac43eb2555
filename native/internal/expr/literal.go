package expr

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// literalKind is spelt as the "type" of the JSON form.
type literalKind string

const (
	nullLiteral      literalKind = "null"
	boolLiteral      literalKind = "boolean"
	stringLiteral    literalKind = "string"
	numberLiteral    literalKind = "number"
	binaryLiteral    literalKind = "binary"
	dateLiteral      literalKind = "date"
	timeLiteral      literalKind = "time"
	timestampLiteral literalKind = "timestamp"
)

// literal keeps its text, so that no digit is lost before the column's type is known.
type literal struct {
	kind literalKind
	text string
}

// These bounds keep exact arithmetic on a literal cheap.
const (
	maxNumberLength = 1100 // enough to write any double out in full
	clockSyntax     = `(\d\d):(\d\d)(?::(\d\d)(\.\d{1,40})?)?`
)

var (
	numberPattern = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)
	timePattern   = regexp.MustCompile(`^` + clockSyntax + `$`)
	momentPattern = regexp.MustCompile(`^([+-]?\d{4,9})-(\d\d)-(\d\d)` +
		`(?:[T ]` + clockSyntax + ` ?(Z|UTC|([+-])(\d\d)(?::?(\d\d))?)?)?$`)
)

// newLiteral checks that text spells a value of the kind.
func newLiteral(kind literalKind, text string) (*Expr, error) {
	valid, want := true, ""
	switch kind {
	case numberLiteral:
		valid = len(text) <= maxNumberLength && numberPattern.MatchString(text)
		want = fmt.Sprintf("up to %d characters such as -12.5 or 1e9, with an exponent under 1000", maxNumberLength)
	case binaryLiteral:
		_, err := hex.DecodeString(text)
		valid, want = err == nil, "two hexadecimal digits for each byte"
	case dateLiteral:
		seconds, _ := parseMoment(text)
		valid, want = seconds != nil && !strings.Contains(text, ":"), "a day such as 2026-01-31"
	case timeLiteral:
		valid, want = parseTime(text) != nil, "a time such as 23:59:59.5"
	case timestampLiteral:
		seconds, _ := parseMoment(text)
		valid, want = seconds != nil, "a time such as 2026-01-31 23:59:59.5, with Z or +01:00 after it for an instant"
	default:
	}
	if !valid {
		return nil, fmt.Errorf("%s is not a valid %s; write %s", excerpt(text), kind, want)
	}
	return &Expr{literal: &literal{kind: kind, text: text}}, nil
}

func (l *literal) String() string { return fmt.Sprintf("the %s %s", l.kind, excerpt(l.text)) }

// bytes returns the value of a string or a binary.
func (l *literal) bytes() []byte {
	if l.kind == binaryLiteral {
		value, _ := hex.DecodeString(l.text) // newLiteral has checked it
		return value
	}
	return []byte(l.text)
}

// quantity returns the exact value of a literal that is neither NULL, a string nor a binary. Dates
// and times count in seconds, and TRUE is 1.
func (l *literal) quantity() (value *big.Rat, zoned bool) {
	switch l.kind {
	case boolLiteral:
		return big.NewRat(int64(flag(l.text == "true")), 1), false
	case timeLiteral:
		return parseTime(l.text), false
	case dateLiteral, timestampLiteral:
		return parseMoment(l.text)
	default:
		value, _ = new(big.Rat).SetString(l.text) // newLiteral has checked it
		return value, false
	}
}

// parseTime returns the seconds since midnight, or nil.
func parseTime(text string) *big.Rat {
	match := timePattern.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	return clockSeconds(match[1:])
}

// parseMoment returns the seconds since 1970 of a date with an optional time and zone, or nil.
func parseMoment(text string) (seconds *big.Rat, zoned bool) {
	match := momentPattern.FindStringSubmatch(text)
	if match == nil {
		return nil, false
	}
	month, day := time.Month(digits(match[2])), digits(match[3])
	midnight := time.Date(digits(match[1]), month, day, 0, 0, 0, 0, time.UTC)
	seconds = clockSeconds(match[4:8])
	zone, sign, hours, minutes := match[8], match[9], digits(match[10]), digits(match[11])
	if midnight.Month() != month || midnight.Day() != day || seconds == nil || hours > 23 || minutes > 59 {
		return nil, false
	}
	offset := int64(hours*3600 + minutes*60)
	if sign == "-" {
		offset = -offset
	}
	return seconds.Add(seconds, big.NewRat(midnight.Unix()-offset, 1)), zone != ""
}

// clockSeconds takes the groups of clockSyntax, and returns nil if one is out of range.
func clockSeconds(groups []string) *big.Rat {
	hour, minute, second := digits(groups[0]), digits(groups[1]), digits(groups[2])
	if hour > 23 || minute > 59 || second > 59 {
		return nil
	}
	seconds, _ := new(big.Rat).SetString(strconv.Itoa(hour*3600+minute*60+second) + groups[3])
	return seconds
}

// digits converts a group that a pattern matched. One that is absent is 0.
func digits(group string) int {
	n, _ := strconv.Atoi(group)
	return n
}
