package ingest

import (
	"fmt"

	"lakeio/native/cmd/lakeio/internal/ingest/scalar"
	"lakeio/native/internal/schema"
)

// explain turns a problem into an error that says what to do.
func (c *column) explain(trouble problem, text []byte, at place) error {
	var n scalar.Number
	if at.file.doubtsPoint() && c.mark == 0 && c.isNumeric() && n.Parse(text, '.') && n.Form&scalar.Twofold != 0 {
		trouble = needsMark
	}
	if !c.surveyed && (trouble == needsMark || trouble == needsOrder) {
		return errSurvey
	}
	orText := ""
	if c.existing == nil {
		orText = ", or keep the column as text with " + c.typeFlag("string")
	}
	return c.refuse(at, text, "%s%s", c.describe(trouble), orText)
}

func (c *column) describe(trouble problem) string {
	wider := "correct it, or widen the column (lakeio alter, or --evolve-schema)"
	if c.existing == nil || !c.isNumeric() {
		wider = "correct it, or use a type that holds it"
	}
	switch trouble {
	case outOfRange:
		return fmt.Sprintf("is out of the range of %s; %s", c.typ, wider)
	case losesDigits:
		if c.typ.IsFloat() {
			return fmt.Sprintf("has more digits than a %s holds; use %s to round it", c.typ, c.typeFlag(c.typ.String()))
		}
		return fmt.Sprintf("is finer than %s can hold; %s", c.typ, wider)
	case isCode:
		return fmt.Sprintf("is written like an identifier, and would change as %s; if it is a number, say so with %s", c.typ, c.typeFlag(c.typ.String()))
	case needsMark:
		return "may have a decimal mark or a separator of thousands, and no other value shows which; choose with --decimal-mark . or --decimal-mark ,"
	case needsOrder:
		return "may have its day or its month first, and no other date shows which; choose with --date-order dmy or --date-order mdy"
	case needsCentury:
		return "has a year of two digits; give the earliest year that is meant, such as --first-year 1950, and --date-order dmy, mdy or ymd"
	case needsZone:
		if c.typ.Zone == "" {
			return "has an offset, but the column holds wall-clock times; name the zone of those with --time-zone"
		}
		return "has no offset, but the column holds instants; name its zone, such as --time-zone UTC"
	case unclearHour:
		return fmt.Sprintf("happened twice or never in %s, where the clocks were changed then; write it with its offset", c.zone)
	case noSuchDate:
		if c.order != "" && c.job.order == "" {
			return fmt.Sprintf("is no date in the order %s, which %s shows; correct one of them", c.order, c.tally.orderProof())
		}
		return "is no date that exists; correct it, check --date-order, or make it NULL with --null"
	}
	switch {
	case c == c.changes:
		return "is no change; it must be +I, -U, +U or -D"
	case c.typ.Kind == schema.Binary || c.typ.Kind == schema.FixedBinary:
		return fmt.Sprintf("is not base64 for %s; encode it", c.typ)
	case c.isNumeric() && c.mark != 0:
		return fmt.Sprintf("cannot be read as %s with the decimal mark %q; correct it, or make it NULL with --null", c.typ, c.mark)
	default:
		return fmt.Sprintf("cannot be read as %s; correct it, or make it NULL with --null", c.typ)
	}
}
