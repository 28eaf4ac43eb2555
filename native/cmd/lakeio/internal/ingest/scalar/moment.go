package scalar

import "slices"

// Order says which number of a date such as 01/02/2024 is the day.
type Order string

// The orders.
const (
	DayFirst   Order = "dmy"
	MonthFirst Order = "mdy"
	YearFirst  Order = "ymd"
)

// SecondsPerDay leaves out leap seconds, as the table's types do.
const SecondsPerDay = 86_400

// Moment is a date, a time of day, or both.
type Moment struct {
	HasDate, HasTime, HasOffset bool

	// Unordered says that the date needs an Order, and ShortYear that it needs a century.
	Unordered, ShortYear bool

	// Terse marks a time such as 3:45, which could as well be a length or a score.
	Terse bool

	Second, Nanosecond int // of the day, and of that second
	Offset             int // seconds east of UTC

	parts [3]int // year, month and day, or as they were written if Unordered
}

// Parse reports whether text is spelled as a moment. Whether its date exists is for Day to say.
func (m *Moment) Parse(text []byte) bool {
	*m = Moment{}
	c := cursor{text: text}
	if len(text) > 2 && (text[1] == ':' || text[2] == ':') {
		return m.parseTime(&c) && c.done()
	}
	if m.HasDate = m.parseDate(&c); !m.HasDate || c.done() {
		return m.HasDate
	}
	if !c.skip('T') && !c.skip('t') {
		if c.skip(','); !c.spaces() {
			return false
		}
	}
	return m.parseTime(&c) && (c.done() || m.parseOffset(&c) && c.done())
}

// ParseCompact is Parse for 20240131, which is a date only where one is expected.
func (m *Moment) ParseCompact(text []byte) bool {
	c := cursor{text: text}
	value, digits := c.number()
	*m = Moment{HasDate: true, parts: [3]int{value / 10_000, value / 100 % 100, value % 100}}
	return digits == 8 && c.done()
}

func (m *Moment) parseDate(c *cursor) bool {
	if (c.peek()|0x20)-'a' < 26 {
		return m.parseFromName(c)
	}
	negative := c.skip('-')
	signed := negative || c.skip('+')
	first, firstDigits := c.number()
	separator := c.peek()
	if firstDigits == 0 || separator != '-' && separator != '/' && separator != '.' && separator != ' ' {
		return false
	}
	c.at++
	second, secondDigits := c.number()
	if secondDigits == 0 && !signed {
		c.spaces()
		month := monthOf(c)
		if month == 0 || !c.skip(separator) && !skipAfterName(c) {
			return false
		}
		if firstDigits == 4 {
			day, digits := c.number()
			m.parts = [3]int{first, month, day}
			return digits == 1 || digits == 2
		}
		return firstDigits <= 2 && m.parseYear(c, month, first)
	}
	if secondDigits == 0 || secondDigits > 2 || separator == ' ' || !c.skip(separator) {
		return false
	}
	third, thirdDigits := c.number()
	if negative {
		first = -first
	}
	m.parts = [3]int{first, second, third}
	// Without their zeros, 2024.1.2 and 1.2.10 are versions.
	padded := secondDigits == 2 && thirdDigits == 2
	if firstDigits == 4 && !signed {
		return thirdDigits >= 1 && thirdDigits <= 2 && (padded || separator != '.')
	}
	if firstDigits >= 4 {
		return firstDigits <= 9 && padded && separator == '-'
	}
	m.Unordered, m.ShortYear = true, thirdDigits == 2
	return !signed && firstDigits <= 2 && (thirdDigits == 4 || m.ShortYear && (separator == '/' || padded && firstDigits == 2))
}

// parseFromName reads "Jan 31, 2024", and any date after the name of its weekday.
func (m *Moment) parseFromName(c *cursor) bool {
	start := c.at
	month := monthOf(c)
	if month == 0 {
		c.at = start
		return start == 0 && nameIn(c, weekdays) > 0 && skipAfterName(c) && m.parseDate(c)
	}
	if !c.skip('-') && !skipAfterName(c) {
		return false
	}
	day, digits := c.number()
	return digits >= 1 && digits <= 2 && (c.skip('-') || skipAfterName(c)) && m.parseYear(c, month, day)
}

func (m *Moment) parseYear(c *cursor, month, day int) bool {
	year, digits := c.number()
	m.parts, m.ShortYear = [3]int{year, month, day}, digits == 2
	return digits == 4 || m.ShortYear
}

func skipAfterName(c *cursor) bool {
	c.skip('.')
	c.skip(',')
	return c.spaces()
}

var (
	months = []string{
		"january", "february", "march", "april", "may", "june",
		"july", "august", "september", "october", "november", "december",
	}
	weekdays = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
)

func monthOf(c *cursor) int { return nameIn(c, months) }

// nameIn reads a name, or its first three letters or more, and returns its number from 1, or 0.
func nameIn(c *cursor, names []string) int {
	var buffer wordBuffer
	word := c.word(&buffer)
	if len(word) < 3 {
		return 0
	}
	return 1 + slices.IndexFunc(names, func(name string) bool { return len(name) >= len(word) && name[:len(word)] == string(word) })
}

func (m *Moment) parseTime(c *cursor) bool {
	hour, hourDigits := c.number()
	if hourDigits == 0 || hourDigits > 2 || !c.skip(':') {
		return false
	}
	minute, digits := c.number()
	second := 0
	if m.Terse = hourDigits == 1; digits == 2 && c.skip(':') {
		m.Terse = false
		if second, digits = c.number(); (c.skip('.') || c.skip(',')) && !m.parseFraction(c) {
			return false
		}
	}
	if !c.done() && c.peek() != 'Z' {
		hour = m.parseHalfDay(c, hour)
	}
	m.HasTime, m.Second = true, (hour*60+minute)*60+second
	return digits == 2 && hour < 24 && minute < 60 && second < 60
}

func (m *Moment) parseFraction(c *cursor) bool {
	fraction, digits := c.number()
	if digits == 0 || digits > 9 {
		return false
	}
	m.Nanosecond = fraction * int(wholePowers[9-digits])
	return true
}

// parseHalfDay returns the hour of the day, given AM or PM if one of them follows.
func (m *Moment) parseHalfDay(c *cursor, hour int) int {
	var buffer wordBuffer
	start := c.at
	c.spaces()
	half := c.word(&buffer)
	if hour < 1 || hour > 12 || string(half) != "am" && string(half) != "pm" {
		c.at = start
		return hour
	}
	if m.Terse = false; half[0] == 'p' {
		return hour%12 + 12
	}
	return hour % 12
}

func (m *Moment) parseOffset(c *cursor) bool {
	var buffer wordBuffer
	m.HasOffset = true
	c.spaces()
	start := c.at
	name := c.word(&buffer)
	if named := string(name) == "z" || string(name) == "utc" || string(name) == "gmt"; named && c.done() || !named && c.at > start {
		return named
	}
	west := c.skip('-')
	if !west && !c.skip('+') {
		return false
	}
	hours, digits := c.number()
	minutes, seconds := 0, 0
	if digits == 4 {
		hours, minutes, digits = hours/100, hours%100, 2
	} else if digits == 2 && c.skip(':') {
		if minutes, digits = c.number(); digits == 2 && c.skip(':') {
			seconds, digits = c.number()
		}
	}
	if m.Offset = (hours*60+minutes)*60 + seconds; west {
		m.Offset = -m.Offset
	}
	return digits == 2 && hours <= 18 && minutes < 60 && seconds < 60
}

// Day returns the days since 1970, and whether the date exists. A year of two digits is one of the
// hundred from firstYear on.
func (m *Moment) Day(order Order, firstYear int) (int64, bool) {
	year, month, day := m.parts[0], m.parts[1], m.parts[2]
	switch {
	case !m.Unordered || order == YearFirst && m.ShortYear:
	case order == DayFirst:
		year, day = day, year
	case order == MonthFirst:
		year, month, day = day, year, month
	default:
		return 0, false
	}
	if m.ShortYear {
		year = firstYear + (year+100-firstYear%100)%100
	}
	if month < 1 || month > 12 || day < 1 {
		return 0, false
	}
	leap := year%4 == 0 && (year%100 != 0 || year%400 == 0)
	if day > monthLengths[month-1] && (month != 2 || day != 29 || !leap) {
		return 0, false
	}
	return daysSince1970(year, month, day), true
}

var monthLengths = [12]int{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// daysSince1970 starts the year in March, so that the leap day is its last, and moves it by whole
// cycles of 400 years, so that no division sees a negative number.
func daysSince1970(year, month, day int) int64 {
	const cycles, daysPerCycle, epoch = 3_000_000, 146_097, 719_468
	if month < 3 {
		year, month = year-1, month+12
	}
	y := int64(year) + 400*cycles
	return 365*y + y/4 - y/100 + y/400 + int64((153*(month-3)+2)/5+day-1) - cycles*daysPerCycle - epoch
}
