package records

import "errors"

// Objects is a block of JSON records.
type Objects struct {
	Tape
	Records []Record
}

// Record is an object on a tape.
type Record struct {
	Token int32
	Line  int64
}

// JSON reads objects that follow each other, on one line each or not, or that are in arrays.
type JSON struct {
	in      *Input
	inArray bool
}

// NewJSON returns a reader of the input.
func NewJSON(in *Input) *JSON { return &JSON{in: in} }

// Next fills the block, perhaps with no records, and reports whether more follow.
func (r *JSON) Next(b *Objects) (more bool, err error) {
	in := r.in
	if b.text, err = in.next(b.text[:0]); err != nil {
		return false, err
	}
	b.Tokens, b.Records, b.eof = b.Tokens[:0], b.Records[:0], in.eof
	at := 0
	for {
		if at = r.skipBetween(b, at); at == len(b.text) || b.text[at] == '\r' {
			break
		}
		b.base = len(b.Tokens)
		end, err := b.value(at, 1)
		if errors.Is(err, errMore) {
			break
		}
		if err == nil && b.text[at] != '{' {
			return false, in.refuse(in.line, "%s is %s, but a row must be an object, with its columns as keys", Show(b.text[at:end]), b.Tokens[b.base].Kind)
		}
		if errors.Is(err, errCutShort) {
			end = at
		}
		lines := countLines(b.text[at:end])
		if err != nil && lines > 0 {
			return false, in.refuse(in.line+lines, "in the record from line %d on, %v", in.line, err)
		} else if err != nil {
			return false, in.refuse(in.line, "%v", err)
		}
		if err := in.checkText(b.text[at:end]); err != nil {
			return false, err
		}
		b.Records = append(b.Records, Record{int32(b.base), in.line})
		at, in.line = end, in.line+lines
	}
	if in.eof && r.inArray {
		return false, in.refuse(in.line, "the array is not closed; the file may have been cut short")
	}
	in.putBack(b.text[at:])
	return !in.eof, nil
}

// skipBetween passes what is between records. It stops at a last CR, whose LF may be yet to come.
func (r *JSON) skipBetween(b *Objects, at int) int {
	for ; at < len(b.text); at++ {
		switch next := b.text[at]; {
		case next == '\r' && at+1 == len(b.text) && !b.eof:
			return at
		case next == '\n' || next == '\r' && !b.is(at+1, '\n'):
			r.in.line++
		case next == '[' && !r.inArray || next == ']' && r.inArray:
			r.inArray = !r.inArray
		case next != ' ' && next != '\t' && next != '\r' && next != ',':
			return at
		}
	}
	return at
}
