package parquetio

import (
	"bytes"
	"sort"

	"github.com/parquet-go/parquet-go/format"

	"lakeio/native/internal/columnar"
	"lakeio/native/internal/offheap"
)

// maxPieceBytes is what the leaves of a batch may decode between them where rows turn out wider
// than was expected.
const maxPieceBytes = 4 * batchBytes

// leafReader decodes the rows of one leaf column of one row group.
type leafReader struct {
	pageReader
	pages  []format.PageLocation // the offset index, if pages are to be skipped
	row    int64                 // the next to decode
	perRow int                   // entries in an average row
}

// piece is some rows of a top-level column, cut down to the fields on the way to one leaf: each
// nested column in it has one child.
type piece struct {
	column *columnar.Column
	arena  *offheap.Arena
}

func (p *piece) release() {
	if p.arena != nil {
		p.arena.Release()
	}
	*p = piece{}
}

// entries is a leaf's decoded levels and values for some whole rows.
type entries struct {
	count, rows int
	reps, defs  buffer
	values      values
	unchecked   bool // some values have not come through a dictionary, whose text is checked once
}

func (e *entries) release() {
	e.reps.release()
	e.defs.release()
	e.values.release()
}

// skipTo moves forward to a row, passing over whole pages where the offset index allows.
func (r *leafReader) skipTo(row int64) error {
	target := sort.Search(len(r.pages), func(i int) bool { return r.pages[i].FirstRowIndex > row }) - 1
	if target >= 0 && r.pages[target].FirstRowIndex > r.row {
		if r.position < r.pages[0].Offset {
			if err := r.loadPage(); err != nil { // the dictionary
				return err
			}
		}
		r.dropPage()
		r.position, r.row, r.ordinal = r.pages[target].Offset, r.pages[target].FirstRowIndex, target
		if r.dictionary.loaded {
			r.ordinal++
		}
		r.source.passed(r.position)
	}
	for r.row < row {
		if err := r.source.fetcher.ctx.Err(); err != nil {
			return err
		}
		step := min(row-r.row, PageRows, int64(max(1, batchBytes/max(1, r.leaf.size))))
		skipped, err := r.decode(int(step), batchBytes)
		skipped.release()
		if err != nil {
			return err
		}
	}
	return nil
}

// read decodes the next rows. It gives fewer, but at least one, if they pass maxBytes.
func (r *leafReader) read(rows, maxBytes int) (piece, error) {
	e, err := r.decode(rows, maxBytes)
	defer e.release()
	if err == nil && e.unchecked && !r.file.ours {
		err = e.values.checkText(r.leaf)
	}
	if err != nil {
		return piece{}, err
	}
	out := piece{arena: r.file.budget.NewArena()}
	if out.column, err = e.assemble(out.arena, r.leaf); err != nil {
		out.release()
	}
	return out, err
}

// finished reports whether the chunk has nothing left, as it should after its last row.
func (r *leafReader) finished() bool { return r.left == 0 && (r.pages != nil || r.unloaded == 0) }

// decode returns entries that the caller must release, even with an error.
func (r *leafReader) decode(rows, maxBytes int) (*entries, error) {
	budget := r.file.budget
	e := &entries{reps: buffer{budget: budget}, defs: buffer{budget: budget}, values: newValues(budget, r.leaf.size, rows)}
	entryBytes := 2 + max(4, r.leaf.size, r.leaf.typ.Width())
	for more := true; more; {
		if r.left == 0 {
			if e.rows == rows && r.pageEndsRow() {
				break
			}
			if err := r.loadPage(); err != nil {
				return e, err
			}
			continue
		}
		step := min(r.left, max(1, maxBytes/(entryBytes+int(r.decoder.average))))
		n, err := r.decodeRepetitions(e, step, rows)
		if err == nil {
			err = r.decodeEntries(e, n, rows)
		}
		if err != nil {
			return e, err
		}
		if e.count*entryBytes+len(e.values.data.bytes) > maxBytes {
			rows = e.rows // only finish the row that has begun
		}
		if e.count > MaxRowValues+maxPieceBytes/2 || e.count*r.leaf.size > MaxRowBytes+2*maxPieceBytes {
			return e, errHugeRow
		}
		more = e.rows < rows || r.leaf.lists > 0 && n > 0
	}
	if r.left == 0 {
		r.dropPage()
	}
	r.row += int64(e.rows)
	return e, nil
}

// pageEndsRow reports whether a row is known not to go on in the next page.
func (r *leafReader) pageEndsRow() bool {
	return r.leaf.lists == 0 || r.unloaded == 0 || r.pages != nil || r.chunk.sums != nil
}

// decodeRepetitions takes up to step entries, as many as leave e with at most the given rows.
func (r *leafReader) decodeRepetitions(e *entries, step, rows int) (int, error) {
	if r.leaf.lists == 0 {
		n := min(step, rows-e.rows)
		e.rows += n
		return n, nil
	}
	// Looking far past the last row would decode the same levels again for each batch.
	step = min(step, 2*(rows-e.rows+1)*(1+max(r.perRow, e.count/max(1, e.rows))))
	reps, ahead := e.reps.extend(step), r.reps
	if err := ahead.readBytes(reps, r.leaf.lists); err != nil {
		return 0, err
	}
	if e.rows == 0 && reps[0] != 0 {
		return 0, corrupt("a row starts inside a list")
	}
	if starts := bytes.Count(reps, []byte{0}); e.rows+starts <= rows {
		e.rows += starts
		r.reps = ahead
		return step, nil
	}
	n := 0
	for ; e.rows < rows || reps[n] != 0; n++ {
		if reps[n] == 0 {
			e.rows++
		}
	}
	e.reps.bytes = e.reps.bytes[:e.count+n]
	return n, r.reps.readBytes(reps[:n], r.leaf.lists)
}

// decodeEntries adds the definition levels and the values of n entries.
func (r *leafReader) decodeEntries(e *entries, n, rows int) error {
	present := n
	// The levels of rows that all have a value are never looked at.
	allPresent := r.leaf.present == 0 || r.leaf.lists == 0 && n == rows && r.defs.skipRepeated(r.leaf.present, n)
	if !allPresent {
		if e.count == 0 {
			e.defs.reserve(rows)
		}
		defs := e.defs.extend(n)
		if err := r.defs.readBytes(defs, r.leaf.present); err != nil {
			return err
		}
		present = bytes.Count(defs, []byte{r.leaf.present})
	}
	e.count += n
	r.left -= n
	e.values.growth = 1 + float64(rows-e.rows)*float64(e.count)/float64(max(1, e.rows)*max(1, n))
	e.unchecked = e.unchecked || r.decoder.encoding != format.RLEDictionary
	return r.decoder.read(&e.values, present)
}
