package ingest

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"lakeio/native/cmd/lakeio/internal/ingest/records"
	"lakeio/native/cmd/lakeio/internal/ingest/scalar"
)

// sighting is the first value of some sort.
type sighting struct {
	place
	shown string
}

func (s *sighting) note(at place, value []byte) {
	if s.file == nil {
		*s = sighting{at, records.Show(value)}
	}
}

func (s sighting) found() bool { return s.file != nil }

func (s sighting) String() string { return fmt.Sprintf("%s (%s)", s.shown, s.place) }

// category is what a value is, taken by itself.
type category uint8

const (
	textual category = iota
	numeric
	dated
	timed
	truthful
	nonFinite
	absent
	categories
)

// tally is what the survey has seen of a column.
type tally struct {
	counts [categories]int64
	first  [categories]sighting
	last   category
	isText bool // so surely that the rest need not be looked at

	// The first scalar, array and object of JSON.
	shapes [3]sighting

	neutral    extent     // of the numbers that have no mark
	marked     [2]reading // of the others, with a point and with a comma as the mark
	accounting int64
	code       sighting // counts as text
	shortened  sighting // is exact here, but a spreadsheet may have cut its digits

	orders             [2]sighting // dates that are only day first, and only month first
	hasTime, hasOffset bool
	nanoseconds        bool
	beyondNanoseconds  bool

	initials uint32 // of the truth values, a bit for each letter
	unsure   bool   // some of those are not true or false
}

// reading is what a column's numbers are under one decimal mark.
type reading struct {
	extent
	proof  sighting // has this mark for sure
	misfit sighting // is a number only under the other
}

// extent bounds some numbers.
type extent struct {
	whole, scale int // digits
	least, most  int64
	fractional   bool // as they are spelled
	beyondInt64  bool
	beyondDouble bool
}

func (e *extent) see(n *scalar.Number) {
	whole, scale := n.Size()
	e.whole, e.scale = max(e.whole, whole), max(e.scale, scale)
	e.fractional = e.fractional || n.Form&(scalar.Marked|scalar.Scientific) != 0
	if scale == 0 {
		value, fits := n.Int64()
		e.least, e.most, e.beyondInt64 = min(e.least, value), max(e.most, value), e.beyondInt64 || !fits
	}
	if !e.beyondDouble && !n.IsShort(64) {
		nearest, ok := n.Float(64)
		e.beyondDouble = !ok || !n.IsShortest(nearest, 64)
	}
}

func (e extent) with(other extent) extent {
	return extent{
		max(e.whole, other.whole), max(e.scale, other.scale), min(e.least, other.least), max(e.most, other.most),
		e.fractional || other.fractional, e.beyondInt64 || other.beyondInt64, e.beyondDouble || other.beyondDouble,
	}
}

// enoughText is how many values of text make a column text without a remark, if they are most of it.
const enoughText = 100

// needsSurvey reports whether more values could change how the column is read.
func (c *column) needsSurvey() bool { return !c.tally.isText && (!c.given || !c.typ.IsBytes()) }

// see counts a value.
func (c *column) see(text []byte, from origin, at place) {
	if c.isNull(text, from) {
		return
	}
	if len(text) == 0 || text[0]-'!' > '~'-'!' || text[len(text)-1]-'!' > '~'-'!' {
		if text = bytes.TrimSpace(text); len(text) == 0 {
			return
		}
	}
	t := &c.tally
	found := c.classify(text, from, at)
	if t.counts[found]++; t.counts[found] == 1 {
		t.first[found].note(at, text)
	}
	if t.last = found; found == textual && !c.given {
		texts := t.counts[textual]
		t.isText = texts >= enoughText && texts > t.counts[numeric]+t.counts[dated]+t.counts[timed]+t.counts[truthful]
	}
}

func (c *column) classify(text []byte, from origin, at place) category {
	t := &c.tally
	// Numbers go first in a column of them. No text is in two categories.
	mayConvert := from != jsonString || c.given
	if t.last == numeric && mayConvert && c.seeNumber(text, from, at) {
		return numeric
	}
	if _, certainty := scalar.Truth(text); certainty >= scalar.IfBoth && mayConvert {
		t.initials, t.unsure = t.initials|initial(text[0]), t.unsure || certainty == scalar.IfBoth
		return truthful
	}
	if found := c.seeMoment(text, at); found != textual {
		return found
	}
	if t.last != numeric && mayConvert && c.seeNumber(text, from, at) {
		return numeric
	}
	if _, ok := scalar.NonFinite(text); ok {
		return nonFinite
	}
	if scalar.IsMissing(text) {
		return absent
	}
	return textual
}

func initial(letter byte) uint32 { return 1 << ((letter | 0x20) - 'a') }

func (c *column) seeNumber(text []byte, from origin, at place) bool {
	t := &c.tally
	var numbers [2]scalar.Number
	point := &numbers[0]
	fits := [2]bool{point.Parse(text, '.'), false}
	if fits[0] && (from == jsonAtom || point.Form&^scalar.Scientific == 0) {
		t.neutral.see(point)
		return true
	}
	// A fraction that is not twofold is no number with the comma as the mark.
	if !fits[0] || point.Form != scalar.Marked {
		fits[1] = numbers[1].Parse(text, ',')
	}
	form := point.Form
	if !fits[0] {
		form = numbers[1].Form
	}
	if !fits[0] && !fits[1] {
		return false
	}
	if form&scalar.Code != 0 && !c.given {
		t.code.note(at, text)
		return false
	}
	// As numbers, the keys 1.1 and 1.10 would be one, and a row would be lost.
	if form&scalar.Marked != 0 && text[len(text)-1] == '0' && slices.Contains(c.Spec.PrimaryKey, c.name) {
		t.code.note(at, text)
	}
	if form&(scalar.Accounting|scalar.Marked) == scalar.Accounting {
		t.accounting++
	}
	for i := range t.marked {
		r := &t.marked[i]
		if !fits[i] {
			r.misfit.note(at, text)
			continue
		}
		r.see(&numbers[i])
		// 192.168.100.200 proves nothing, and neither does the name of a folder.
		if !fits[1-i] && (i == 0 || form&scalar.Marked != 0) && from != folderName {
			r.proof.note(at, text)
		}
	}
	return true
}

func (c *column) seeMoment(text []byte, at place) category {
	t := &c.tally
	var m scalar.Moment
	if !m.Parse(text) {
		return textual
	}
	t.nanoseconds = t.nanoseconds || m.Nanosecond%1000 != 0
	if !m.HasDate {
		t.hasTime = t.hasTime || !m.Terse
		return timed
	}
	const anyCentury = 2000
	day, exists := m.Day(scalar.DayFirst, anyCentury)
	if m.Unordered {
		other, monthFirst := m.Day(scalar.MonthFirst, anyCentury)
		_, yearFirst := m.Day(scalar.YearFirst, anyCentury)
		if exists && !monthFirst {
			t.orders[0].note(at, text)
		} else if monthFirst && !exists {
			t.orders[1].note(at, text)
			day = other
		}
		exists = exists || monthFirst || yearFirst
	}
	if !exists {
		return textual
	}
	t.hasTime, t.hasOffset = t.hasTime || m.HasTime, t.hasOffset || m.HasOffset
	t.beyondNanoseconds = t.beyondNanoseconds || math.Abs(float64(day)) >= nanosecondRange/scalar.SecondsPerDay-1
	return dated
}

// ownOrder returns the order that the column's first telling date shows, if it has one.
func (t *tally) ownOrder() scalar.Order {
	day, month := t.orders[0], t.orders[1]
	switch {
	case day.found() && (!month.found() || day.file != month.file || day.line < month.line):
		return scalar.DayFirst
	case month.found():
		return scalar.MonthFirst
	default:
		return ""
	}
}

func (t *tally) orderProof() sighting {
	if t.ownOrder() == scalar.DayFirst {
		return t.orders[0]
	}
	return t.orders[1]
}
