package modify

import (
	"context"
	"slices"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/merge"
	"lakeio/native/internal/read"
	"lakeio/native/internal/write"
)

// Precedence makes the files that let a statement take effect before the writes that were committed
// after it read.
type Precedence struct {
	Output  *datafile.Output
	Table   *definition.Table
	Version catalog.DefinitionVersion
	Buckets int

	// Staged are the statement's files, positioned right after the snapshot that it read. Replaced
	// are the files of a keyless table whose place they take.
	Staged, Replaced []catalog.File

	// Runs are to be added after the staged ones.
	Runs   [][]catalog.File
	Remove []catalog.File

	later []catalog.File
}

// Precede takes the files of the snapshot that the statement read, those that writes have added since
// the last call, and those that are live. In a keyless table it is called once.
func (p *Precedence) Precede(ctx context.Context, base, since, live []catalog.File) error {
	p.later = append(p.later, since...)
	if !p.Table.Keyed() {
		return p.replace(ctx, base, live)
	}
	if len(since) == 0 {
		return nil
	}
	out := write.New(p.Output, p.Table, p.Version, p.Buckets)
	defer out.Close()
	for _, group := range datafile.Align(base, p.Staged, p.later, since) {
		if err := p.replay(ctx, out, slices.Concat(group[:3]...), group[1], group[3]); err != nil {
			return err
		}
	}
	runs, err := out.Finish(ctx)
	p.Runs = append(p.Runs, runs...)
	return err
}

// replay forgets each key that both the statement and a fresh file have, and then gives it the state
// that all the files, in their order, lead to.
func (p *Precedence) replay(ctx context.Context, out *write.Writer, all, staged, fresh []catalog.File) error {
	if len(staged) == 0 || len(fresh) == 0 {
		return nil
	}
	memory := p.Output.Budget.Limit() / 6
	states := read.Everything(p.Output.Folder, p.Table, merge.OldestStates)
	forgetKeys := func(keys *columnar.Batch) error { return forget(ctx, p.Table, out, keys) }
	return states.EachKeySet(ctx, datafile.Runs(fresh), memory, nil, func(written *read.KeySet) error {
		among := states.Restrict(written)
		return among.EachKeySet(ctx, datafile.Runs(staged), memory, forgetKeys, func(both *read.KeySet) error {
			return columnar.Each(states.Restrict(both).Bucket(ctx, all, memory), func(b *columnar.Batch) error {
				return out.AddStates(ctx, b)
			})
		})
	})
}

// replace removes the replaced files. Where a compaction has merged one with others, it removes the
// result, and copies the others back from the snapshots that still have them. In a bucket that keeps
// an order it copies all that came later, so that those rows stay behind the statement's.
func (p *Precedence) replace(ctx context.Context, base, live []catalog.File) error {
	for _, group := range datafile.Align(p.Replaced, live, slices.Concat(base, p.later)) {
		replaced, live, history := pathsOf(group[0]), group[1], group[2]
		gone := slices.DeleteFunc(slices.Clone(live), func(f catalog.File) bool { return !replaced[f.Path] })
		ordered := len(p.Table.HashBy) > 0
		if len(replaced) == 0 || len(gone) == len(replaced) && (!ordered || len(gone) == len(live)) {
			p.Remove = append(p.Remove, gone...)
			continue
		}
		staying := slices.DeleteFunc(slices.Clone(history), func(f catalog.File) bool { return replaced[f.Path] })
		if len(history)-len(staying) != len(replaced) {
			return errs.New(errs.InvalidInput, "a split that the statement replaces is not of the snapshot that it read; plan it again")
		}
		if !ordered {
			isLive, stays := pathsOf(live), pathsOf(staying)
			live = slices.DeleteFunc(live, func(f catalog.File) bool { return stays[f.Path] })
			staying = slices.DeleteFunc(staying, func(f catalog.File) bool { return isLive[f.Path] })
		}
		p.Remove = append(p.Remove, live...)
		if err := p.copy(ctx, staying); err != nil {
			return err
		}
	}
	return nil
}

// copy adds a run for each stretch of the files that is in one bucket.
func (p *Precedence) copy(ctx context.Context, files []catalog.File) error {
	all := read.Everything(p.Output.Folder, p.Table, merge.Rows)
	for len(files) > 0 {
		n := 1
		for n < len(files) && files[n].SameBucket(&files[0]) {
			n++
		}
		rows := all.InOrder(ctx, []read.Split{{Files: files[:n]}}, p.Output.Budget.Limit()/4)
		run, err := p.Output.WriteRun(datafile.LayoutOf(p.Table), files[0], rows)
		if err != nil {
			return err
		}
		p.Runs, files = append(p.Runs, run), files[n:]
	}
	return nil
}

func pathsOf(files []catalog.File) map[string]bool {
	paths := make(map[string]bool, len(files))
	for _, f := range files {
		paths[f.Path] = true
	}
	return paths
}
