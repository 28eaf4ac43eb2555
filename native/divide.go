package lakeio

import (
	"cmp"
	"context"
	"slices"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/changes"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/keys"
	"lakeio/native/internal/read"
)

// A bucket that was written for another number is read once for each, so there cannot be very many.
const maxLanes = 1 << 16

// Division says how to divide a scan. The zero value gives about a split for each bucket.
type Division struct {
	// SplitBytes, if not 0, cuts what is larger into ranges of keys or of rows. Changes are not cut.
	SplitBytes int64 `json:"split_bytes"`

	// Buckets, if not 0, gives each split the rows of one of so many hash buckets, however many the
	// files were written for.
	Buckets int `json:"buckets"`

	// Lanes, if not 0, spreads those buckets of all partitions over so many lanes. With the same two
	// numbers a key is always in the same lane, so reading a lane's splits in order keeps the order
	// of each key's changes.
	Lanes int `json:"lanes"`

	// ByFile gives, in a keyless table, each split the rows of one file, or of one whole bucket if
	// the table has a bucket-key. Split.File names it.
	ByFile bool `json:"by_file"`

	// WholeFiles is ByFile with all the rows of each that may match the filter, so that a statement
	// can replace them.
	WholeFiles bool `json:"whole_files"`
}

func (d Division) check(def *definition.Table, ofChanges bool) error {
	switch {
	case min(d.SplitBytes, int64(d.Buckets), int64(d.Lanes)) < 0 || max(d.Buckets, d.Lanes) > maxLanes:
		return errs.New(errs.InvalidInput, "split_bytes cannot be negative, and buckets and lanes run from 0 to %d", maxLanes)
	case d.Lanes > 0 && d.Buckets == 0:
		return errs.New(errs.InvalidInput, "lanes are made of buckets; give their number too")
	case d.Buckets > 0 && len(def.HashBy) == 0:
		return errs.New(errs.InvalidInput, "the table has no primary key and no bucket-key, so it has no buckets; plan without them")
	case (d.ByFile || d.WholeFiles) && (def.Keyed() || ofChanges || d.Buckets > 0):
		return errs.New(errs.InvalidInput, "splits by file are only for a snapshot of a keyless table, without buckets")
	default:
		return nil
	}
}

func (d Division) lane(file *catalog.File, bucket int) int {
	if d.Lanes == 0 {
		return bucket
	}
	return keys.Lane(file.Partition, bucket, d.Lanes)
}

// Splits divides the scan by default.
func (s *Scan) Splits() ([]*Split, error) { return s.Divide(context.Background(), Division{}) }

// Divide divides the scan. A limit applies to each split. Splits of changes come commit by commit.
func (s *Scan) Divide(ctx context.Context, d Division) (splits []*Split, err error) {
	defer func() { err = classify(err) }()
	defer errs.Recover(&err)
	def := s.query.Table
	if s.changes != nil {
		def = s.changes.def.Table
	} else if s.files == nil {
		return nil, errs.New(errs.InvalidInput, "a get has no splits; read it whole")
	}
	if err := d.check(def, s.changes != nil); err != nil {
		return nil, err
	}
	form := splitForm{Table: s.table.id(), Snapshot: s.snapshot, Selection: s.bound.selection, Shown: s.bound.shown}
	if form.Definition, err = def.JSON(); err != nil {
		return nil, err
	}
	if s.changes == nil {
		return s.divideSnapshot(form, d), nil
	}
	return call(ctx, s.table.lake, func(ctx context.Context) (splits []*Split, err error) {
		for before, after := range s.changes.steps {
			step, err := s.changes.list(ctx, before, after)
			if err != nil {
				return nil, err
			}
			form.After, form.Snapshot, form.TimeMicros = &before, after, step.snapshot.TimeMicros
			splits = append(splits, step.divide(def, form, d)...)
		}
		return splits, nil
	})
}

func (s *Scan) divideSnapshot(form splitForm, d Division) []*Split {
	splits, query := []*Split{}, s.query
	add := func(whole read.Split) {
		for _, form.Split = range whole.CutTo(d.SplitBytes) {
			form.Rows, form.Bytes = form.Size()
			_, form.Exact = query.Counted(form.Split)
			form.Exact = form.Exact && (form.Limit == nil || *form.Limit >= form.Rows)
			splits = append(splits, &Split{form})
		}
	}
	if d.ByFile || d.WholeFiles {
		parts := query.PlanByFile(*s.files)
		if d.WholeFiles {
			form.Whole, form.Filter, form.Limit, query.Filter, d.SplitBytes = true, nil, nil, nil, 0
		}
		for _, part := range parts {
			form.File = part.Files[0].Path
			add(part)
		}
		return splits
	}
	query.SplitBytes = d.SplitBytes
	query.PlanByBucket(*s.files, d.Buckets, func(bucket int, part read.Split) {
		form.Lane = d.lane(&part.Files[0], bucket)
		add(part)
	})
	return splits
}

func (s step) divide(def *definition.Table, form splitForm, d Division) (splits []*Split) {
	if len(s.stored) > 0 {
		// A changelog is not bucketed, so every lane looks through all of it.
		form.Files = s.stored
		form.Rows, form.Bytes = datafile.Size(s.stored)
		lanes := cmp.Or(d.Lanes, d.Buckets, 1)
		for form.Lane = range lanes {
			if lanes > 1 {
				form.Only = &read.Lane{Index: form.Lane, Buckets: d.Buckets, Lanes: d.Lanes}
			}
			splits = append(splits, &Split{form})
		}
		return splits
	}
	for _, part := range s.partsFor(def, d) {
		lists := [][]catalog.File{part.Added, part.Removed, part.Kept}
		read.BucketsOf(d.Buckets, lists, func(bucket int, lists [][]catalog.File, only *read.Lane) {
			if touched := slices.Concat(lists[0], lists[1]); len(touched) > 0 {
				form.Lane, form.Only = d.lane(&touched[0], bucket), only
				form.Changes = &changes.Part{Added: lists[0], Removed: lists[1], Kept: lists[2]}
				form.Rows, form.Bytes = datafile.Size(touched)
				splits = append(splits, &Split{form})
			}
		})
	}
	return splits
}

func (s step) partsFor(def *definition.Table, d Division) []changes.Part {
	if def.Keyed() || d.Buckets > 0 {
		return s.Parts(def)
	}
	whole := s.Whole()
	if len(whole.Removed) > 0 && len(whole.Added) > 0 && len(def.Partitionings) > 1 {
		return []changes.Part{whole} // a row may have gone from one partitioning and come to another
	}
	var parts []changes.Part
	for _, part := range s.Parts(def) {
		if len(part.Removed) > 0 || part.Added[0].Buckets > 0 {
			parts = append(parts, part)
			continue
		}
		for i := range part.Added {
			parts = append(parts, changes.Part{Added: part.Added[i : i+1]})
		}
	}
	return parts
}
