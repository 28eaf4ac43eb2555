package lakeio

import (
	"context"
	"strings"

	"lakeio/native/internal/backup"
	"lakeio/native/internal/catalog"
	"lakeio/native/internal/definition"
	"lakeio/native/internal/errs"
	"lakeio/native/internal/store"
)

// openBackup reads the backup through, before anything is changed, and checks whose it is.
func (r *restorer) openBackup(ctx context.Context) (err error) {
	warehouse := ""
	if r.marker != nil {
		warehouse = r.marker.Warehouse
	}
	if r.source, err = r.lake.backupPlace(ctx, r.From, warehouse); err != nil {
		return err
	}
	r.cleanUps = append(r.cleanUps, r.source.close)
	if r.source.file == "" {
		backups, err := r.source.List(ctx)
		if err != nil {
			return err
		}
		if len(backups) == 0 {
			return errs.New(errs.NotFound, "there is no backup of this lake's catalog in %s; name the file of one", r.source.Store.Location(r.source.Path))
		}
		r.source.file = backups[0].Path
	}
	r.known = map[string]string{}
	r.header, r.trailer, err = backup.Read(ctx, r.source.Store, r.source.file, r.noteTable)
	if err != nil {
		return err
	}
	r.report.Backup, r.report.Time = r.source.Store.Location(r.source.file), r.header.Time
	return r.matchWarehouse(ctx)
}

func (r *restorer) noteTable(table *catalog.Layout, row []any) error {
	first, _ := row[0].(string)
	switch {
	case table.Name == "lakeio_definitions":
		document, _ := row[2].(string)
		r.known[first] = definition.WarehouseOf([]byte(document))
	case table.Name == "lakeio_writes" && catalog.NotesDrops(catalog.TableID(first)):
		dropped, _ := row[1].(string)
		r.known[dropped] = ""
	}
	return nil
}

// matchWarehouse refuses another lake's backup, and finds the folders of tables that it does not know.
func (r *restorer) matchWarehouse(ctx context.Context) error {
	unknown, ours := map[string]*UnknownTable{}, false
	err := r.lake.store.List(ctx, "tables", func(e store.Entry) error {
		id, _, _ := strings.Cut(strings.TrimPrefix(e.Path, "tables/"), "/")
		if warehouse, known := r.known[id]; known {
			ours = ours || warehouse == r.header.Warehouse || r.marker != nil && warehouse == r.marker.Warehouse
			return nil
		}
		if unknown[id] == nil {
			unknown[id] = &UnknownTable{Folder: r.lake.store.Location("tables/" + id)}
		}
		unknown[id].Files++
		unknown[id].Bytes += e.Size
		return nil
	})
	if err != nil {
		return err
	}
	if !ours && (r.marker == nil || r.marker.Warehouse != r.header.Warehouse) {
		return errs.New(errs.InvalidInput, "%s is a backup of the lake that was at %s, and %s is not that warehouse or a copy of it; check both",
			r.report.Backup, r.header.WarehouseLocation, r.lake.store.Location(""))
	}
	if r.marker == nil {
		r.marker = &marker{Warehouse: r.header.Warehouse}
	}
	r.report.UnknownTables = sortedTables(unknown)
	return nil
}
