package ingest

// A note changes nothing. It tells of what was left out, or of a type that may not be the one meant.

import (
	"fmt"
	"regexp"
	"slices"
)

// maxNotes keeps a thousand files with a title each from burying the result.
const maxNotes = 40

func (j *job) remark(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if len(j.result.Notes) >= maxNotes {
		note = "more notes are left out; --dry-run gives the reason for each column's type"
	}
	if !slices.Contains(j.result.Notes, note) {
		j.result.Notes = append(j.result.Notes, note)
	}
}

func (j *job) noteOmissions() {
	j.root.walk(func(c *column) {
		if word := c.tally.first[absent]; word.found() && !c.isBytes {
			j.remark("column %q: %s, and words like it, are NULL", c.path, word)
		}
		if number := c.tally.shortened; number.found() {
			j.remark("column %q: %s is how a spreadsheet shortens a long number; if it was an id, format the column as text and save again",
				c.path, number)
		}
	})
	for _, path := range j.SkipColumns {
		if !j.skipped[path] {
			j.remark("no file has the column %q that --skip-column names", path)
		}
	}
}

// looksShortened matches 1.23457E+18, the form that spreadsheets give to numbers of 12 digits or more.
func looksShortened(text []byte) bool {
	n := len(text)
	return n > 6 && n <= 11 && text[n-4] == 'E' && text[n-3] == '+' && string(text[n-2:]) >= "11"
}

// The first two match a value as it is shown, in quotes.
var (
	withUnit     = regexp.MustCompile(`^"-?(\p{Sc} ?-?\d[\d.,]*|\d[\d.,]*( |\\u00a0)?(\p{Sc}|%|[kmc]?[gm]|ml|ms))"$`)
	plainNumber  = regexp.MustCompile(`^"-?[1-9]\d*(\.\d+)?"$`)
	nameOfMoment = regexp.MustCompile(`(?i)date|time|(^|[ _])(day|at)$|created|updated`)
)

// hintAtNumbers is for a column of text.
func (c *column) hintAtNumbers() {
	switch first := c.tally.first[textual]; {
	case withUnit.MatchString(first.shown):
		c.remark("column %q is text, since %s has a unit; remove that to get numbers", c.path, first)
	case plainNumber.MatchString(first.shown) && first.file.format == jsonFormat:
		c.remark("column %q is text, since %s is a JSON string; --type sets another type", c.path, first)
	}
}

// hintAtOtherTypes is for a column of numbers.
func (c *column) hintAtOtherTypes(e extent) {
	const serialDigits = 5 // of the days since 1900 that spreadsheets count
	switch first := c.tally.first[numeric]; {
	case e.whole == serialDigits && nameOfMoment.MatchString(c.name):
		c.remark("column %q holds numbers such as %s; if they are a spreadsheet's dates, format them so and save again", c.path, first)
	case e.fractional && e.scale == 0 && !e.beyondInt64:
		c.remark("column %q is no bigint, since its whole numbers are written with a fraction or an exponent; %s makes it one",
			c.path, c.typeFlag("bigint"))
	}
}
