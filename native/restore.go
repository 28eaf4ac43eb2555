package lakeio

// A warehouse obeys one catalog, the one whose id its marker has. A restore hands it over in steps,
// after each of which at most one catalog can commit:
//
//  1. The old catalog, if it can be reached, is retired. That stops the processes connected to it.
//  2. The new one is loaded and reconciled with the store, in one transaction, under a new id.
//  3. The marker gets that id. No release will now connect with the old catalog, wherever it is.
//
// The new id derives from the rows, the catalog's location and the id that it replaces. So a restore
// that was killed between two steps is finished by running it again, and no later one repeats the id.

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"

	"lakeio/native/internal/backup"
	"lakeio/native/internal/catalog"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/store"
)

// RestoreOptions say which backup to restore, and what becomes of the catalog that it was taken from.
type RestoreOptions struct {
	// From is a backup, or a folder of which the newest is taken. It is spelled as BackupOptions.To is.
	From string
	// Replaces is the URI of the catalog that the warehouse has now, if that still exists, so that it
	// can be retired. A SQLite file that is where it was at the backup is found without it.
	Replaces string
	// Force goes on although that catalog has changed since the backup, or cannot be reached.
	Force bool
	// DryRun reports what a restore would do, and changes nothing.
	DryRun bool
	// Progress, if set, is told how many of the backup's rows are loaded.
	Progress func(done, total int64)
}

// MoveOptions are those of MoveCatalog.
type MoveOptions struct {
	// Progress, if set, is told of the backup, and then of the restore.
	Progress func(done, total int64)
}

// RestoreCatalog loads a backup into the catalog that the config names, which must have no tables,
// and makes that the warehouse's catalog. It does all of this or nothing, and deletes no file.
// The report says what could not be brought back; see docs/recovery.md.
func RestoreCatalog(ctx context.Context, config Config, o RestoreOptions) (RestoreReport, error) {
	return restoring(ctx, config, o, func(r *restorer) error {
		if err := r.openBackup(ctx); err != nil {
			return err
		}
		if err := r.openTarget(ctx, config.Catalog); err != nil {
			return err
		}
		if err := r.settleOld(ctx); err != nil {
			return err
		}
		return r.handOver(ctx)
	})
}

// MoveCatalog moves a lake from the catalog that the config names to the empty one at a URI. It
// retires the old catalog before it takes a backup into the warehouse, so no commit is lost even if
// writers are running. They fail from then on, until they connect to the new catalog.
func MoveCatalog(ctx context.Context, config Config, to string, o MoveOptions) (RestoreReport, error) {
	return restoring(ctx, config, RestoreOptions{Progress: o.Progress}, func(r *restorer) error {
		if err := r.retireAndBackUp(ctx, config.Catalog, to); err != nil {
			return err
		}
		if err := r.openBackup(ctx); err != nil {
			return err
		}
		return r.handOver(ctx)
	})
}

type restorer struct {
	RestoreOptions
	lake   *Lake   // its catalog is never opened
	marker *marker // nil if it is lost
	report RestoreReport

	source  backupPlace
	header  backup.Header
	trailer backup.Trailer
	// known gives the warehouse of each of the backup's tables, and "" for those that it has dropped.
	known map[string]string

	target *catalog.Catalog
	old    *catalog.Catalog // nil if it is lost
	// undoRetiring is set while a failure must put the old catalog back in use.
	undoRetiring bool
	cleanUps     []func()
}

func restoring(ctx context.Context, config Config, o RestoreOptions, run func(*restorer) error) (_ RestoreReport, err error) {
	defer func() { err = classify(err) }()
	defer errs.Recover(&err)
	config.Lazy = true
	lake, err := Connect(ctx, config)
	if err != nil {
		return RestoreReport{}, err
	}
	r := &restorer{RestoreOptions: o, lake: lake, cleanUps: []func(){func() { _ = lake.Close() }}}
	defer func() {
		for _, cleanUp := range slices.Backward(r.cleanUps) {
			cleanUp()
		}
	}()
	if r.marker, err = lake.readMarker(ctx); err != nil && !errors.Is(err, errs.Corrupt) {
		return RestoreReport{}, err
	}
	if err = run(r); err == nil {
		return r.report, nil
	}
	if r.undoRetiring {
		ctx, cancel := afterwards(ctx)
		defer cancel()
		if undoing := r.old.SetRetired(ctx, false); undoing != nil {
			err = errors.Join(err, errs.New(errs.Storage, "the old catalog is left retired, so run this again: %w", undoing))
		}
	}
	return RestoreReport{}, err
}

// uriOf spells out the catalog that a local warehouse has by default.
func (r *restorer) uriOf(configured string) string {
	if configured == "" {
		return "sqlite://" + filepath.Join(r.lake.localRoot, catalogFile)
	}
	return configured
}

func (r *restorer) open(ctx context.Context, uri string, mustExist bool) (*catalog.Catalog, error) {
	options := r.lake.config.catalogOptions
	options.AsFound, options.MustExist = true, mustExist
	c, err := catalog.Open(ctx, r.uriOf(uri), options)
	if err == nil {
		r.cleanUps = append(r.cleanUps, func() { _ = c.Close() }) // all that mattered was committed
	}
	return c, err
}

func (r *restorer) newID() string {
	parts := []string{r.header.Catalog, r.trailer.SHA256, r.report.Catalog, r.marker.Catalog}
	return uuid.NewSHA1(uuid.Nil, []byte(strings.Join(parts, " "))).String()
}

// openTarget refuses a catalog that is in use. A dry run gets a temporary one.
func (r *restorer) openTarget(ctx context.Context, uri string) (err error) {
	if r.DryRun {
		_ = os.MkdirAll(r.lake.resources.SpillDir, 0o750) // if it fails, so does the next call
		folder, err := os.MkdirTemp(r.lake.resources.SpillDir, "lakeio-restore-")
		if err != nil {
			return errs.New(errs.Storage, "a dry run needs room in spill-dir: %w", err)
		}
		r.cleanUps = append(r.cleanUps, func() { _ = os.RemoveAll(folder) })
		r.target, err = r.open(ctx, "sqlite://"+filepath.Join(folder, catalogFile), false)
		return err
	}
	// Opening a SQLite catalog creates nothing yet, but looking into it would.
	if r.target, err = r.open(ctx, uri, false); err != nil {
		return err
	}
	r.report.Catalog = r.target.Location()
	if path := r.report.Catalog; filepath.IsAbs(path) && !onDisk(path) {
		if onDisk(path+"-wal") || onDisk(path+"-shm") {
			return errs.New(errs.AlreadyExists,
				"%s is gone, but its -wal or -shm file is not; stop all that had the catalog open, and move those away too", path)
		}
		return nil
	}
	found, err := r.target.MayLoad(ctx, r.newID())
	switch {
	case errors.Is(err, errs.Corrupt):
		return errs.New(errs.AlreadyExists, "%s holds a damaged catalog or something else, and a restore never overwrites; "+
			"move it away, with its -wal and -shm files if it has any, or name another", r.report.Catalog)
	case errors.Is(err, errs.AlreadyExists) && !found.Retired && found.ID == r.marker.Catalog:
		return errs.New(errs.AlreadyExists, "the catalog %s is not empty: it is the warehouse's own, as it is once a restore has finished; "+
			"to replace it, name a new SQLite file or an empty PostgreSQL database", r.report.Catalog)
	}
	return err
}

func onDisk(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (r *restorer) handOver(ctx context.Context) error {
	id := r.newID()
	tables, err := r.target.Load(ctx, id, func(visit catalog.RowVisitor) error {
		loaded := counting(r.Progress, r.trailer.Rows)
		_, again, err := backup.Read(ctx, r.source.Store, r.source.file, func(table *catalog.Layout, row []any) error {
			loaded()
			return visit(table, row)
		})
		if err == nil && again != r.trailer {
			err = errs.New(errs.Conflict, "%s was replaced during the restore; run it again", r.report.Backup)
		}
		return err
	}, catalog.Reconciler{Survey: r.survey, Exact: r.report.Exact})
	if err != nil {
		// If the new catalog may exist, the old one must not go on without it.
		r.undoRetiring = r.undoRetiring && !errors.Is(err, errs.CommitUnknown)
		return err
	}
	r.undoRetiring = false
	if r.describe(tables); r.DryRun {
		return nil
	}
	if err := r.lake.replaceMarker(context.WithoutCancel(ctx), marker{Warehouse: r.marker.Warehouse, Catalog: id}); err != nil {
		return errs.New(errs.Storage,
			"the catalog %s is loaded, but the warehouse does not know it yet; run this again to finish: %w", r.report.Catalog, err)
	}
	return nil
}

func (r *restorer) survey(ctx context.Context, table catalog.TableID) (map[string]catalog.Present, error) {
	if r.known[string(table)] != r.marker.Warehouse {
		return nil, nil
	}
	folder, present := r.lake.folder(table), map[string]catalog.Present{}
	return present, folder.Store.List(ctx, folder.Root(), func(e store.Entry) error {
		path := strings.TrimPrefix(e.Path, folder.Path(""))
		if write, ours := datafile.WriteOf(path); ours && strings.HasSuffix(path, ".parquet") {
			present[path] = catalog.Present{Bytes: e.Size, Write: write}
		}
		return nil
	})
}
