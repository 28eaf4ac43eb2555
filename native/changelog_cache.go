package lakeio

import (
	"context"
	"slices"
	"sync"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
)

// cacheChanges stores the changes of the last commits that have none stored, if there are at least
// the given number, and reports whether there were. It looks back over at most extra more.
func (t *Table) cacheChanges(ctx context.Context, latest catalog.SnapshotID, least, extra int) (bool, error) {
	missing, err := t.uncached(ctx, latest, least+extra)
	if err != nil || len(missing) < least {
		return false, err
	}
	for _, snapshot := range slices.Backward(missing) {
		if err := t.cache(ctx, snapshot); err != nil && !overtaken(err) {
			return true, err
		}
	}
	return true, nil
}

// uncached returns, newest first, up to limit of the last commits that have no changes stored.
func (t *Table) uncached(ctx context.Context, latest catalog.SnapshotID, limit int) (missing []catalog.Snapshot, err error) {
	c := t.lake.catalog
	for id := latest; id > 0 && len(missing) < limit; id-- {
		snapshot, err := c.Snapshot(ctx, t.id(), id)
		found := false
		if err == nil {
			_, found, err = c.Changelog(ctx, t.id(), id)
		}
		if found || overtaken(err) {
			break
		}
		if err != nil {
			return nil, err
		}
		if snapshot.Operation != catalog.OperationCompact {
			missing = append(missing, snapshot)
		}
	}
	return missing, nil
}

func (t *Table) cache(ctx context.Context, snapshot catalog.Snapshot) error {
	def, err := t.definitionAt(ctx, snapshot.DefinitionVersion)
	if err != nil {
		return err
	}
	output := t.newOutput(ctx)
	var mu sync.Mutex
	var files []catalog.File
	changed := &changeRange{table: t, def: def}
	err = changed.deliver(ctx, snapshot.ID-1, snapshot.ID, func(s columnar.Stream) error {
		written, err := output.WriteRun(datafile.ChangelogLayout(def.Table), catalog.File{DefinitionVersion: def.version}, s)
		mu.Lock()
		defer mu.Unlock()
		files = append(files, written...)
		return err
	})
	if err == nil {
		err = output.Seal()
	}
	stored := false
	if err == nil {
		stored, err = t.lake.catalog.AddChangelog(ctx, t.id(), snapshot.ID, output.ID, files)
	}
	if !stored {
		t.discard(ctx, output)
	}
	return err
}
