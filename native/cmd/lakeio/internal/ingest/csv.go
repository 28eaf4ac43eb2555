package ingest

import (
	"context"
	"slices"

	"lakeio/native/cmd/lakeio/internal/ingest/records"
)

// openCSV matches the file's header to the columns, the first time that it is opened.
func (j *job) openCSV(f *source, in *records.Input) (*records.CSV, error) {
	if in.IsBlank() {
		return nil, invalid("%s is empty, with not even a header; check the program that wrote it", f.name)
	}
	if f.layout == nil {
		layout, err := records.FindLayout(in, j.dialect, j.known)
		if err != nil {
			return nil, err
		}
		header, earlier := place{f, layout.Line()}, j.root.members
		if f.columns, err = j.root.match(layout.Names, header); err != nil {
			return nil, err
		}
		shared := slices.ContainsFunc(f.columns, func(c *column) bool { return slices.Contains(earlier, c) })
		if len(earlier) > 0 && !shared && j.changes == nil {
			return nil, invalid("%s: the header shares no column, such as %q, with the table or the other files; "+
				"name only files that belong together, or check --header-line", header, earlier[0].name)
		}
		f.layout = layout
		for _, note := range layout.Notes {
			j.remark("%s", note)
		}
	}
	return records.NewCSV(in, f.layout), nil
}

func cellOrigin(quoted bool) origin {
	if quoted {
		return quotedCell
	}
	return bareCell
}

func (j *job) surveyCSV(ctx context.Context, f *source, in *records.Input) error {
	reader, err := j.openCSV(f, in)
	if err != nil {
		return err
	}
	return eachBlock(ctx, &j.rows, reader.Next, func(b *records.Rows) error {
		j.surveyedRows += int64(len(b.Rows))
		return j.eachColumn(len(b.Rows), len(f.columns), func(i int) (int64, error) {
			c := f.columns[i]
			if c == nil || !c.needsSurvey() {
				return 0, nil
			}
			nested := c.given && c.typ.IsNested()
			for _, row := range b.Rows {
				text, quoted := b.Cell(row, i)
				if c.tally.isText {
					break
				}
				if !nested {
					c.see(text, cellOrigin(quoted), place{f, row.Line})
				} else if c.tape.Parse(text) == nil {
					if err := c.seeValue(&c.tape, 0, place{f, row.Line}); err != nil {
						return row.Line, err
					}
				}
			}
			return 0, nil
		})
	})
}

func (j *job) loadCSV(ctx context.Context, f *source, in *records.Input) error {
	reader, err := j.openCSV(f, in)
	if err != nil {
		return err
	}
	folders, err := j.foldersOf(f)
	if err != nil {
		return err
	}
	cells := make(map[*column]int, len(f.columns))
	for i, c := range f.columns {
		cells[c] = i
	}
	for _, c := range j.root.members {
		_, inFile := cells[c]
		if _, inFolder := folders[c]; inFile || inFolder {
			continue
		}
		if c.required {
			return invalid("%s: the header lacks column %q, which cannot be NULL; add it, or check --header-line and --delimiter",
				place{f, f.layout.Line()}, c.name)
		}
		if j.existing != nil && len(j.existing.PrimaryKey) > 0 {
			j.remark("a file lacks column %q, so its rows are merged with NULL there", c.name)
		}
	}
	err = eachBlock(ctx, &j.rows, reader.Next, func(b *records.Rows) error {
		for rows := range slices.Chunk(b.Rows, j.batchRows()) {
			err := j.eachColumn(len(rows), len(j.root.members), func(member int) (int64, error) {
				c := j.root.members[member]
				if i, inFile := cells[c]; inFile {
					return c.addCells(f, b, rows, i)
				}
				for _, row := range rows {
					if err := folders.fill(c, place{f, row.Line}); err != nil {
						return row.Line, err
					}
				}
				return 0, nil
			})
			if err == nil {
				err = j.flush(f, len(rows))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && reader.EmptyRows > 0 {
		j.remark("%s: this empty row is left out, of %d in all; --keep-empty-rows makes them rows of NULL", place{f, reader.EmptyLine}, reader.EmptyRows)
	}
	return err
}

func (c *column) addCells(f *source, b *records.Rows, rows []records.Row, cell int) (line int64, err error) {
	for _, row := range rows {
		text, quoted := b.Cell(row, cell)
		if err := c.add(text, cellOrigin(quoted), place{f, row.Line}); err != nil {
			return row.Line, err
		}
	}
	return 0, nil
}

// eachColumn works on columns side by side, and returns the error of the first line that has one.
func (j *job) eachColumn(rows, columns int, work func(i int) (line int64, err error)) error {
	lines, failures := make([]int64, columns), make([]error, columns)
	err := j.session.Pool.ForRows(rows, columns, func(i int) error {
		lines[i], failures[i] = work(i)
		return nil
	})
	var first int64
	for i, failure := range failures {
		if failure != nil && (err == nil || lines[i] < first) {
			first, err = lines[i], failure
		}
	}
	return err
}
