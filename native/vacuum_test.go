package lakeio

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"lakeio/native/internal/catalog/catalogtest"
	"lakeio/native/internal/faults"
)

func (f *fixture) locations(names ...string) []string {
	return contents{folder: f.folder}.locations(names)
}

func TestVacuumRemovesTheUploadsOfEndedWritesOnly(t *testing.T) {
	onBothRigs(t, func(t *testing.T, r *rig) {
		ctx, f := t.Context(), littered(r)
		r.lastWeek(func() { r.stageWithUpload(f) })
		live, kept := r.stageWithUpload(f)
		before := f.contents()
		r.leaveUpload(f, "notes/someone else's")
		all := f.contents()
		doomed := slices.DeleteFunc(before, func(name string) bool { return slices.Contains(append(f.named(), kept...), name) })
		uploads := 0
		for _, name := range doomed {
			if !strings.HasSuffix(name, ".parquet") {
				uploads++
			}
		}
		require.Equal(t, 2, uploads, "one of a committed write, and one of an abandoned write")

		require.Equal(t, f.locations(doomed...), must(f.Vacuum(ctx, VacuumOptions{DryRun: true})))
		require.Equal(t, all, f.contents())
		require.Equal(t, f.locations(doomed...), must(f.Vacuum(ctx, VacuumOptions{})))
		require.Equal(t, all, sorted(append(f.contents(), doomed...)))
		must(r.lake.Commit(ctx, live))
		f.has(allAt(4, 2)...)

		require.NoError(t, r.lake.DropTable(ctx, r.names[0]))
		require.Empty(t, f.contents())
	})
}

func TestVacuumFinishesAnInterruptedDrop(t *testing.T) {
	onBothRigs(t, func(t *testing.T, r *rig) {
		ctx, f, other := t.Context(), littered(r), r.table(sumsSpec, 1)
		left := f.contents()
		r.dropAndCrash(r.names[0])
		namesake := must(r.lake.CreateTable(ctx, r.names[0], columns(counters), sumsSpec))
		must(namesake.Write(ctx, someOnes(), WriteOptions{}))

		require.Equal(t, f.locations(left...), must(r.lake.VacuumDropped(ctx, VacuumOptions{DryRun: true, OlderThan: everything.OlderThan})))
		require.Equal(t, left, f.contents())
		require.Equal(t, f.locations(left...), must(r.lake.VacuumDropped(ctx, VacuumOptions{})))
		require.Empty(t, f.contents())
		other.has(allAt(4, 1)...)
		(&fixture{namesake, t, counters}).has(allAt(4, 1)...)
		refused(t, failure(r.lake.VacuumDropped(ctx, VacuumOptions{OlderThan: new(-time.Second)})), ErrInvalidInput, "negative")
	})
}

func TestVacuumDeletesWhatAWriterAddsAfterADrop(t *testing.T) {
	r := newRig(t, false, faults.Store)
	ctx, f := t.Context(), r.table(keylessSpec, 0)
	require.NoError(t, r.lake.DropTable(ctx, r.names[0]))
	require.Empty(t, must(r.lake.VacuumDropped(ctx, VacuumOptions{})))

	require.NoError(t, r.store.PutNew(ctx, f.folder.Path("a/a1.0.parquet"), nil))
	require.Len(t, must(r.lake.VacuumDropped(ctx, VacuumOptions{OlderThan: everything.OlderThan})), 1)
	require.NoDirExists(t, r.store.Location(f.folder.Root()))
	require.Empty(t, must(r.lake.catalog.DroppedTables(ctx, r.lake.warehouseID)))
}

func TestVacuumSparesTablesThatAnOlderCatalogDoesNotKnow(t *testing.T) {
	ctx, config := t.Context(), Config{Warehouse: t.TempDir()}
	require.NoError(t, connect(t, config).Close())
	path := filepath.Join(config.Warehouse, catalogFile)
	older := must(os.ReadFile(path))
	f := create(t, connect(t, config), counters, sumsSpec)
	f.write(ones(4)...)
	files := f.stored()
	require.NoError(t, f.lake.Close())

	require.NoError(t, os.WriteFile(path, older, 0o600))
	lake := connect(t, config)
	require.Empty(t, must(lake.Tables(ctx, "")))
	require.Empty(t, must(lake.VacuumDropped(ctx, VacuumOptions{OlderThan: everything.OlderThan})))
	require.Equal(t, files, f.stored())
}

func TestEachWarehouseOfACatalogVacuumsItsOwnDrops(t *testing.T) {
	ctx, config := t.Context(), Config{Catalog: catalogtest.SQLite(t)}
	own, other := connect(t, config), connect(t, config)
	f := create(t, own, counters, sumsSpec)
	f.write(ones(4)...)
	must(own.catalog.DropTable(ctx, must(parseName("t0")), own.warehouseID))
	require.Empty(t, must(other.VacuumDropped(ctx, VacuumOptions{OlderThan: everything.OlderThan})))
	require.Equal(t, f.stored(), must(own.VacuumDropped(ctx, VacuumOptions{})))
	require.Empty(t, f.stored())
}

func TestSpillFilesHaveNoNameForAKillToLeave(t *testing.T) {
	spills := t.TempDir()
	lake := connect(t, Config{Access: Access{Options: opts{"memory-limit": "64 KiB", "spill-dir": spills}}})
	w := must(create(t, lake, counters, keyedBy(counters, nil)).NewWriter(t.Context(), WriteOptions{}))
	require.NoError(t, w.WriteAll(t.Context(), input(counters, ones(5000)...)))
	descriptors := must(filepath.Glob("/proc/self/fd/*"))
	if len(descriptors) == 0 {
		t.Skip("this system does not list a process's open files")
	}
	require.True(t, slices.ContainsFunc(descriptors, func(descriptor string) bool {
		target, _ := os.Readlink(descriptor)
		return strings.HasPrefix(target, spills)
	}), "nothing was spilt")
	require.Empty(t, must(os.ReadDir(spills)))
}
