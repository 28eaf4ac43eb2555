package render

import (
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

const secondsPerDay = 24 * 60 * 60

// temporal spells dates, times and timestamps as ISO 8601 does, with the separator between a date
// and its time. Instants are in UTC, whatever the column's zone. It returns nil for other types.
func temporal(column arrow.Array, separator byte) cell {
	switch c := column.(type) {
	case *array.Date32:
		days := c.Date32Values()
		return func(dst []byte, row int) []byte { return appendDate(dst, int64(days[row])) }
	case *array.Time32:
		return clocks(c.Time32Values(), c.DataType().(*arrow.Time32Type).Unit)
	case *array.Time64:
		return clocks(c.Time64Values(), c.DataType().(*arrow.Time64Type).Unit)
	case *array.Timestamp:
		t := c.DataType().(*arrow.TimestampType)
		ticks, tick := c.TimestampValues(), int64(t.Unit.Multiplier())
		perDay := secondsPerDay * int64(time.Second) / tick
		return func(dst []byte, row int) []byte {
			days, rest := int64(ticks[row])/perDay, int64(ticks[row])%perDay
			if rest < 0 {
				days, rest = days-1, rest+perDay
			}
			dst = appendClock(append(appendDate(dst, days), separator), uint64(rest*tick))
			if t.TimeZone != "" {
				dst = append(dst, 'Z')
			}
			return dst
		}
	default:
		return nil
	}
}

func clocks[T arrow.Time32 | arrow.Time64](ticks []T, unit arrow.TimeUnit) cell {
	tick := uint64(unit.Multiplier())
	return func(dst []byte, row int) []byte { return appendClock(dst, uint64(ticks[row])*tick) }
}

// appendDate gives a sign to a year outside 0 to 9999.
func appendDate(dst []byte, days int64) []byte {
	year, month, day := time.Unix(days*secondsPerDay, 0).UTC().Date()
	switch {
	case year < 0:
		dst, year = append(dst, '-'), -year
	case year > 9999:
		dst = append(dst, '+')
	}
	if year > 9999 {
		dst = strconv.AppendInt(dst, int64(year), 10)
	} else {
		dst = appendPadded(dst, uint64(year), 4)
	}
	return appendPair(append(appendPair(append(dst, '-'), uint64(month)), '-'), uint64(day))
}

// appendClock gives 0, 3, 6 or 9 digits of a second: the fewest that are exact.
func appendClock(dst []byte, nanos uint64) []byte {
	seconds, fraction := nanos/1e9, nanos%1e9
	dst = append(appendPair(dst, seconds/3600), ':')
	dst = append(appendPair(dst, seconds/60%60), ':')
	dst = appendPair(dst, seconds%60)
	if fraction == 0 {
		return dst
	}
	digits := 9
	for fraction%1000 == 0 {
		fraction, digits = fraction/1000, digits-3
	}
	return appendPadded(append(dst, '.'), fraction, digits)
}

func appendPair(dst []byte, n uint64) []byte { return append(dst, '0'+byte(n/10), '0'+byte(n%10)) }
