package lakeio

import (
	"context"
	"maps"
	"slices"
	"time"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/datafile"
)

// RestoreReport says what a restore brought back, and what it could not.
type RestoreReport struct {
	// Backup is the file, and Time is when it was taken.
	Backup string    `json:"backup"`
	Time   time.Time `json:"time"`
	// Catalog is where it was loaded, and Retired the old catalog, if that was found. Neither has a
	// secret, and both are empty after a dry run.
	Catalog string `json:"catalog"`
	Retired string `json:"retired"`
	// Exact says that the old catalog was the same as the backup. Otherwise all after Time is lost.
	Exact  bool            `json:"exact"`
	Tables []RestoredTable `json:"tables"`
	// UnknownTables were created after the backup. Nothing ever deletes their folders.
	UnknownTables []UnknownTable `json:"unknown_tables"`
}

// RestoredTable is one table after a restore.
type RestoredTable struct {
	Name string `json:"name"`
	// Snapshot is the latest, which was committed at Time.
	Snapshot SnapshotID `json:"snapshot"`
	Time     time.Time  `json:"time,omitzero"`
	// OtherWarehouse says that the table was not compared with its files, since they are elsewhere.
	OtherWarehouse bool `json:"other_warehouse,omitempty"`

	// MissingFiles are those that the latest snapshot lacks. Reads that need one fail.
	MissingFiles []string `json:"missing_files,omitempty"`
	// SoundSnapshot is the newest that has all its files, or 0.
	SoundSnapshot SnapshotID `json:"sound_snapshot"`

	// ExpiredSnapshots are older ones whose files had been deleted. DroppedTags named some of them,
	// and StrandedConsumers needed some, and now fail with ErrSnapshotExpired.
	ExpiredSnapshots  SnapshotRanges `json:"expired_snapshots,omitempty"`
	DroppedTags       []string       `json:"dropped_tags,omitempty"`
	StrandedConsumers []string       `json:"stranded_consumers,omitempty"`
	// GivenUpWrites were unfinished at the backup, and have no file now.
	GivenUpWrites int `json:"given_up_writes,omitempty"`

	// UnclaimedFiles and UnclaimedBytes total what this restore added to Table.Unclaimed.
	UnclaimedFiles int   `json:"unclaimed_files,omitempty"`
	UnclaimedBytes int64 `json:"unclaimed_bytes,omitempty"`
}

// UnknownTable is a folder of the warehouse whose table a backup does not have.
type UnknownTable struct {
	Folder string `json:"folder"`
	Files  int    `json:"files"`
	Bytes  int64  `json:"bytes"`
}

func sortedTables(byID map[string]*UnknownTable) []UnknownTable {
	tables := []UnknownTable{}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		tables = append(tables, *byID[id])
	}
	return tables
}

func (r *restorer) describe(tables []catalog.Reconciled) {
	r.report.Tables = []RestoredTable{}
	for _, t := range tables {
		table := RestoredTable{
			Name: t.Table.Name.String(), Snapshot: SnapshotID(t.Latest.ID), OtherWarehouse: !t.Surveyed,
			SoundSnapshot: SnapshotID(t.Sound), ExpiredSnapshots: rangesOf(t.Expired), DroppedTags: t.DroppedTags,
			StrandedConsumers: t.Stranded, GivenUpWrites: t.GivenUp, UnclaimedFiles: len(t.Unclaimed),
		}
		if t.Latest.ID > 0 {
			table.Time = snapshotOf(t.Latest).Time
		}
		_, table.UnclaimedBytes = datafile.Size(t.Unclaimed)
		for _, path := range t.Missing {
			table.MissingFiles = append(table.MissingFiles, r.lake.store.Location(r.lake.folder(t.Table.ID).Path(path)))
		}
		r.report.Tables = append(r.report.Tables, table)
	}
}

// UnclaimedFile is a file that a restore found in a table's folder, and that the backup did not have
// as committed. It may hold the only copy of rows that were committed later.
type UnclaimedFile struct {
	// Path is absolute, or a URI.
	Path  string
	Bytes int64
	// Write is shared by the files of one write or compaction.
	Write string
}

// Unclaimed lists the files that restores have kept from vacuum.
func (t *Table) Unclaimed(ctx context.Context) ([]UnclaimedFile, error) {
	return call(ctx, t.lake, func(ctx context.Context) ([]UnclaimedFile, error) {
		stored, err := t.lake.catalog.Unclaimed(ctx, t.id())
		files := make([]UnclaimedFile, len(stored))
		for i, f := range stored {
			files[i] = UnclaimedFile{t.folder.Store.Location(t.folder.Path(f.Path)), f.Bytes, string(f.Write)}
		}
		return files, err
	})
}

// ReleaseUnclaimed lets vacuum delete the unclaimed files, except those of writes that have been
// committed since the restore.
func (t *Table) ReleaseUnclaimed(ctx context.Context) error {
	return t.lake.do(ctx, func(ctx context.Context) error { return t.lake.catalog.ReleaseUnclaimed(ctx, t.id()) })
}
