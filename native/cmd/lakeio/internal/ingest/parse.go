package ingest

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"lakeio/native/cmd/lakeio/internal/ingest/scalar"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/schema"
)

// problem is why a value was not added. It is no error yet, since many values turn out to be NULL.
type problem uint8

const (
	none problem = iota
	unreadable
	outOfRange
	losesDigits
	isCode
	needsMark
	needsOrder
	needsCentury
	needsZone
	noSuchDate
	unclearHour
)

// A parser appends a value to the column's data, and to its offsets, unless it has a problem.
var parsers = map[schema.Kind]func(*column, []byte, origin) problem{
	schema.Bool: parseBool, schema.String: parseString, schema.Binary: parseBinary, schema.FixedBinary: parseBinary,
	schema.Int8: parseInteger, schema.Int16: parseInteger, schema.Int32: parseInteger, schema.Int64: parseInteger,
	schema.Float32: parseFloat, schema.Float64: parseFloat, schema.Decimal: parseDecimal,
	schema.Date: parseDate, schema.Time: parseTime, schema.Timestamp: parseTimestamp,
}

// isAbsent reports whether text is NULL in a column that is not of text.
func isAbsent(text []byte) bool { return len(text) == 0 || scalar.IsMissing(text) }

// put appends the low bytes of a value, as many as the column's width up to eight.
func (c *column) put(value uint64) {
	c.data = binary.LittleEndian.AppendUint64(c.data, value)[:len(c.data)+min(c.width, 8)]
}

func parseString(c *column, text []byte, _ origin) problem {
	c.data = append(c.data, text...)
	c.offsets = append(c.offsets, int32(len(c.data)))
	return none
}

func parseChange(c *column, text []byte, from origin) problem {
	if !slices.Contains([]string{"+I", "-U", "+U", "-D"}, string(text)) {
		return unreadable
	}
	return parseString(c, text, from)
}

func parseBinary(c *column, text []byte, _ origin) problem {
	data, err := base64.StdEncoding.AppendDecode(c.data, text)
	if err != nil || !c.isBytes && len(data)-len(c.data) != c.width {
		return unreadable
	}
	if c.data = data; c.isBytes {
		c.offsets = append(c.offsets, int32(len(data)))
	}
	return none
}

func parseBool(c *column, text []byte, _ origin) problem {
	switch value, certainty := scalar.Truth(text); {
	case certainty == scalar.Never:
		return unreadable
	case value:
		c.put(1)
	default:
		c.put(0)
	}
	return none
}

func (c *column) parseNumber(n *scalar.Number, text []byte, from origin) problem {
	mark := c.mark
	if from == jsonAtom || mark == 0 {
		mark = '.'
	}
	switch ok := n.Parse(text, mark); {
	case !ok && c.mark == 0 && !c.surveyed && n.Parse(text, ','), ok && c.mark == 0 && n.Form&scalar.Grouped != 0:
		return needsMark
	case !ok:
		return unreadable
	case n.Form&scalar.Code != 0 && !c.lenient && from != folderName && from != jsonAtom:
		return isCode
	default:
		return none
	}
}

// doubtsPoint reports whether 1.234 may well be a thousand and more: spreadsheets divide cells with
// semicolons where the comma is the decimal mark.
func (f *source) doubtsPoint() bool { return f.layout != nil && f.layout.Separator() == ';' }

func (c *column) checkPoint(text []byte) problem {
	var n scalar.Number
	if c.mark == 0 && len(text) > 4 && bytes.IndexByte(text, '.') > 0 && c.isNumeric() && n.Parse(text, '.') && n.Form&scalar.Twofold != 0 {
		return needsMark
	}
	return none
}

// checkThousands is for a file without semicolons, where the comma is the mark. It reads 52.520 as
// 52520 only if the column itself shows that mark: 1,2 in another may be a list. Where commas divide
// the cells, the mark has come from another file, which says nothing of this one.
func (c *column) checkThousands(text []byte, f *source) problem {
	shown := c.DecimalMark != "" || c.tally.marked[1].proof.found() && f.layout != nil && f.layout.Separator() != ','
	var n scalar.Number
	if !shown && c.isNumeric() && bytes.IndexByte(text, '.') > 0 && n.Parse(text, '.') {
		return needsMark
	}
	return none
}

func (c *column) isNumeric() bool {
	return c.typ.IsSigned() || c.typ.IsFloat() || c.typ.Kind == schema.Decimal
}

func parseInteger(c *column, text []byte, from origin) problem {
	var n scalar.Number
	if trouble := c.parseNumber(&n, text, from); trouble != none {
		return trouble
	}
	value, fits := n.Int64()
	switch unused := 64 - 8*c.width; {
	case n.Exponent < 0:
		return losesDigits
	case !fits || value<<unused>>unused != value:
		return outOfRange
	}
	c.put(uint64(value))
	return none
}

func parseDecimal(c *column, text []byte, from origin) problem {
	var n scalar.Number
	if trouble := c.parseNumber(&n, text, from); trouble != none {
		return trouble
	}
	value, exact := n.Decimal(c.typ.Scale)
	if !exact || !value.Fits(c.typ.Precision) {
		if _, scale := n.Size(); scale > c.typ.Scale {
			return losesDigits
		}
		return outOfRange
	}
	c.put(value.Lo)
	c.put(uint64(value.Hi))
	return none
}

func parseFloat(c *column, text []byte, from origin) problem {
	var n scalar.Number
	var value float64
	var ok bool
	switch trouble, size := c.parseNumber(&n, text, from), 8*c.width; trouble {
	case none:
		if value, ok = n.Float(size); !ok {
			return outOfRange
		}
		// The survey has checked the values of a column whose type it chose.
		if c.given && !c.lenient && !n.IsShort(size) && !n.IsShortest(value, size) && !n.IsRounded(value, size) {
			return losesDigits
		}
	case unreadable:
		if value, ok = scalar.NonFinite(text); !ok {
			return unreadable
		}
	default:
		return trouble
	}
	if c.width == 4 {
		c.put(uint64(math.Float32bits(float32(value))))
	} else {
		c.put(math.Float64bits(value))
	}
	return none
}

func (c *column) parseDay(m *scalar.Moment, text []byte) (int64, problem) {
	if !m.Parse(text) && !m.ParseCompact(text) || !m.HasDate {
		return 0, unreadable
	}
	if m.ShortYear && (c.FirstYear == 0 || m.Unordered && c.job.order == "") {
		return 0, needsCentury
	}
	if m.Unordered && c.order == "" {
		day, dayFirst := m.Day(scalar.DayFirst, 0)
		other, monthFirst := m.Day(scalar.MonthFirst, 0)
		switch {
		case !dayFirst && !monthFirst:
			return 0, noSuchDate
		case dayFirst != monthFirst || day != other:
			return 0, needsOrder
		}
		return day, none
	}
	day, exists := m.Day(c.order, c.FirstYear)
	if !exists {
		return 0, noSuchDate
	}
	return day, none
}

func parseDate(c *column, text []byte, _ origin) problem {
	var m scalar.Moment
	switch day, trouble := c.parseDay(&m, text); {
	case trouble != none:
		return trouble
	case m.Second != 0 || m.Nanosecond != 0 || m.Offset != 0:
		return losesDigits
	case day != int64(int32(day)):
		return outOfRange
	default:
		c.put(uint64(day))
		return none
	}
}

func parseTime(c *column, text []byte, _ origin) problem {
	var m scalar.Moment
	if !m.Parse(text) || m.HasDate {
		return unreadable
	}
	return c.putTicks(int64(m.Second), m.Nanosecond)
}

func parseTimestamp(c *column, text []byte, _ origin) problem {
	var m scalar.Moment
	day, trouble := c.parseDay(&m, text)
	if trouble != none {
		return trouble
	}
	seconds := day*scalar.SecondsPerDay + int64(m.Second-m.Offset)
	switch instants := c.typ.Zone != ""; {
	case instants == m.HasOffset:
	case c.zone == nil:
		return needsZone
	case m.HasOffset:
		seconds += offsetAt(c.zone, seconds)
	default:
		// A wall clock has the offset of the day before or of the day after. Where both fit, or
		// neither, the clocks were changed then.
		before, after := offsetAt(c.zone, seconds-scalar.SecondsPerDay), offsetAt(c.zone, seconds+scalar.SecondsPerDay)
		early, late := offsetAt(c.zone, seconds-before) == before, offsetAt(c.zone, seconds-after) == after
		if before != after && early == late {
			return unclearHour
		}
		if !early {
			before = after
		}
		seconds -= before
	}
	return c.putTicks(seconds, m.Nanosecond)
}

func offsetAt(zone *time.Location, seconds int64) int64 {
	_, offset := time.Unix(seconds, 0).In(zone).Zone()
	return int64(offset)
}

// nanosecondRange is how many seconds from 1970 every unit reaches.
const nanosecondRange = math.MaxInt64/1_000_000_000 - 1

func (c *column) putTicks(seconds int64, nanoseconds int) problem {
	perSecond, ticks := c.typ.Unit.PerSecond(), int64(0)
	if nanoseconds != 0 {
		if ticks = int64(nanoseconds) * perSecond / 1e9; ticks*(1e9/perSecond) != int64(nanoseconds) {
			return losesDigits
		}
	}
	if seconds < -nanosecondRange || seconds > nanosecondRange {
		whole, _ := columnar.Wide(seconds).Shift(int(math.Round(math.Log10(float64(perSecond)))))
		sum, _ := whole.Add(columnar.Wide(ticks))
		if _, fits := sum.Int64(); !fits {
			return outOfRange
		}
	}
	c.put(uint64(seconds*perSecond + ticks))
	return none
}

// errSurvey says that a value can be read only once all the others have been seen.
var errSurvey = errors.New("the files need a survey")
