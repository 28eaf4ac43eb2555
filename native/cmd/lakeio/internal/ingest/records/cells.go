package records

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
)

// Quoting says how a cell holds quotes.
type Quoting string

// The ways of quoting.
const (
	Doubled   Quoting = "double"    // "a ""b"""
	Backslash Quoting = "backslash" // "a \"b\""
	Unquoted  Quoting = "none"      // a quote is a letter like any other
)

// Cell is a place in a block's text.
type Cell struct {
	start, end int32
	escaped    bool

	// Quoted says that the cell is text even if it is empty, or spelled like NULL.
	Quoted bool
}

// cutter divides rows into cells.
type cutter struct {
	delimiter  byte
	quoting    Quoting
	keepSpaces bool
}

var (
	errUnclosed = errors.New(`a quote opens here and is never closed; close it, or use --quoting none if quotes are only text`)
	errTooWide  = fmt.Errorf("the row has over %d cells, which is the limit; check the line ends and --delimiter", MaxColumns)
)

func (c *cutter) isPadding(b byte) bool { return (b == ' ' || b == '\t') && b != c.delimiter }

// row appends the cells of the row at text[at], and returns where the next starts and the lines that
// this one takes. It changes no text, since a row that gives errMore is cut again.
func (c *cutter) row(text []byte, at int, eof bool, cells []Cell) (_ []Cell, next int, lines int64, err error) {
	for first := len(cells); len(cells)-first < MaxColumns; at++ {
		start := at
		for at < len(text) && c.isPadding(text[at]) {
			at++
		}
		if at < len(text) && text[at] == '"' && c.quoting != Unquoted {
			var cell Cell
			if cell, at, err = c.quoted(text, at, eof); err != nil {
				return cells, 0, lines, err
			}
			lines += countLines(text[cell.start:cell.end])
			cells = append(cells, cell)
		} else {
			content := at
			at = c.endOfCell(text, at)
			end := at
			if !c.keepSpaces {
				for start = content; end > start && c.isPadding(text[end-1]); {
					end--
				}
			}
			cells = append(cells, Cell{})
			cells[len(cells)-1].start, cells[len(cells)-1].end = int32(start), int32(end)
		}
		switch {
		case at < len(text) && text[at] == c.delimiter:
		case at < len(text) && text[at] == '\n':
			return cells, at + 1, lines + 1, nil
		case at+1 < len(text) && text[at+1] == '\n':
			return cells, at + 2, lines + 1, nil
		case at+1 < len(text) || eof:
			return cells, min(at+1, len(text)), lines + 1, nil
		default:
			return cells, 0, lines, errMore
		}
	}
	return cells, 0, lines, errTooWide
}

const lowBits, highBits = 0x0101010101010101, 0x8080808080808080

// matches sets the high bit of the first byte of word that is b, and perhaps of later ones.
func matches(word uint64, b byte) uint64 {
	word ^= lowBits * uint64(b)
	return (word - lowBits) &^ word & highBits
}

// endOfCell looks at eight bytes at a time, since cells are too short to repay a call of IndexByte.
func (c *cutter) endOfCell(text []byte, at int) int {
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at:])
		if found := matches(word, c.delimiter) | matches(word, '\n') | matches(word, '\r'); found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && !c.endsCell(text[at]) {
		at++
	}
	return at
}

func (c *cutter) endsCell(b byte) bool { return b == c.delimiter || b == '\n' || b == '\r' }

// quoted reads the cell whose quote opens at text[at], and the padding after it.
func (c *cutter) quoted(text []byte, at int, eof bool) (cell Cell, next int, err error) {
	cell = Cell{start: int32(at + 1), Quoted: true}
	for at++; ; at += 2 {
		found := -1
		if c.quoting == Doubled {
			found = bytes.IndexByte(text[at:], '"')
		} else if at < len(text) {
			found = bytes.IndexAny(text[at:], `"\`)
		}
		if found < 0 && eof {
			return cell, 0, errUnclosed
		} else if found < 0 {
			return cell, 0, errMore
		}
		if at += found; text[at] == '"' && (at+1 == len(text) || text[at+1] != '"') {
			break
		}
		cell.escaped = true
	}
	cell.end = int32(at)
	for at++; at < len(text) && c.isPadding(text[at]); {
		at++
	}
	if at < len(text) && !c.endsCell(text[at]) {
		return cell, 0, fmt.Errorf(`%s goes on after its closing quote; double the quotes inside it, or use --quoting backslash or --quoting none`,
			Show(text[cell.start-1:c.endOfCell(text, at)]))
	}
	return cell, at, nil
}

// unescape rewrites a cell in place.
func (c *cutter) unescape(text []byte, cell *Cell) {
	value := text[cell.start:cell.end]
	n := 0
	for i := 0; i < len(value); i, n = i+1, n+1 {
		if value[i] == '"' || value[i] == '\\' && c.quoting == Backslash && (value[i+1] == '"' || value[i+1] == '\\') {
			i++
		}
		value[n] = value[i]
	}
	cell.end, cell.escaped = cell.start+int32(n), false
}

// filled returns the number of cells up to the last that has text.
func filled(cells []Cell) int {
	n := len(cells)
	for n > 0 && cells[n-1].start == cells[n-1].end {
		n--
	}
	return n
}
