package statuspage

import (
	"fmt"
	"html/template"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	lakeio "lakeio/native"
)

var functions = template.FuncMap{
	"style":   func() template.CSS { return template.CSS(style) },
	"release": func() string { return lakeio.Release },
	"link":    func(table string) string { return "table?name=" + url.QueryEscape(table) },
	"text":    visible,
	"chore":   choreName,
	"join":    func(names []string) string { return visible(strings.Join(names, ", ")) },
	"count":   func(n any) string { return humanize.Comma(integer(n)) },
	"counted": counted,
	"brief":   brief,
	"size":    size,
	"span":    span,
	"ago":     func(t time.Time) string { return ago(time.Since(t)) },
	"utc":     func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05Z") },
	"gauge":   gaugeOf,
	"fixed":   func(x float64) string { return strconv.FormatFloat(x, 'f', 2, 64) },
}

// some is the start of a list that may be too long to show.
type some[T any] struct {
	Items []T
	More  int
}

func first[T any](limit int, all []T) some[T] {
	shown := min(limit, len(all))
	return some[T]{all[:shown], len(all) - shown}
}

// Len counts the whole list.
func (s some[T]) Len() int { return len(s.Items) + s.More }

const maxTextBytes = 1000

// visible cuts users' text to size, and spells out the characters that would hide or reorder it.
// Escaping it for HTML is the template's job.
func visible(text string) string {
	var out strings.Builder
	for at, r := range text {
		switch {
		case at >= maxTextBytes:
			return out.String() + "…"
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// integer takes any signed type, since templates convert none.
func integer(n any) int64 { return reflect.ValueOf(n).Int() }

func counted(n any, noun string) string {
	if integer(n) != 1 {
		noun += "s"
	}
	return humanize.Comma(integer(n)) + " " + noun
}

// brief spells a count in about four characters.
func brief(n int64) string {
	if n < 10_000 {
		return strconv.FormatInt(n, 10)
	}
	value, prefix := humanize.ComputeSI(float64(n))
	return strconv.FormatFloat(value, 'g', 3, 64) + prefix
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func span(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%d ms", d/time.Millisecond)
	case d < 2*time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", d/time.Hour)
	default:
		return fmt.Sprintf("%d d", d/(24*time.Hour))
	}
}

func ago(d time.Duration) string {
	switch {
	case d.Abs() < time.Second:
		return "just now"
	case d < 0:
		return "in " + span(-d)
	default:
		return span(d) + " ago"
	}
}

// A gauge is a bar in a row of a table.
type gauge struct {
	Percent float64
	Marked  bool
}

func gaugeOf(value, full any, marked bool) gauge {
	return gauge{100 * float64(integer(value)) / float64(max(1, integer(full))), marked}
}
