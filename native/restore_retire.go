package lakeio

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"lakeio/native/internal/backup"
	"lakeio/native/internal/errs"
)

// settleOld retires the catalog that the warehouse has now, and learns whether the backup has all of it.
func (r *restorer) settleOld(ctx context.Context) error {
	if err := r.findOld(ctx); err != nil || r.old == nil {
		return err
	}
	// Running writers should not be stopped for a restore that is going to be refused.
	if err := r.compareOld(ctx); err != nil || r.DryRun {
		return err
	}
	if err := r.retireOld(ctx); err != nil {
		return err
	}
	return r.compareOld(ctx)
}

func (r *restorer) compareOld(ctx context.Context) error {
	now, err := backup.Fingerprint(ctx, r.old)
	if r.report.Exact = err == nil && now == r.trailer; r.report.Exact || (r.Force || r.DryRun) && ctx.Err() == nil {
		return nil
	}
	if err != nil {
		return err
	}
	return errs.New(errs.Conflict, "the lake's catalog %s still exists, and has changed since the backup, so nothing was restored; "+
		"use `lakeio catalog move` to keep those changes, or --force to give them up", r.old.Location())
}

func (r *restorer) retireOld(ctx context.Context) error {
	found, err := r.old.Identity(ctx)
	if err == nil && !found.Retired {
		r.undoRetiring = true
		err = r.old.SetRetired(ctx, true)
	}
	r.report.Retired = r.old.Location()
	return err
}

// findOld leaves r.old nil if the catalog is surely lost, or if the caller says to go on without it.
func (r *restorer) findOld(ctx context.Context) error {
	if r.Replaces != "" {
		return r.mustOpenOld(ctx, r.Replaces)
	}
	var candidates []string
	if r.lake.localRoot != "" {
		candidates = append(candidates, r.uriOf(""))
	}
	// The catalog that a backup names belongs to the original, and never to a copy of the warehouse.
	wasSQLite, inPlace := filepath.IsAbs(r.header.CatalogLocation), r.header.WarehouseLocation == r.lake.store.Location("")
	if wasSQLite && inPlace {
		candidates = append(candidates, "sqlite://"+r.header.CatalogLocation)
	}
	for _, uri := range candidates {
		if err := r.openOld(ctx, uri); r.old != nil || err != nil && !errors.Is(err, errs.NotFound) && !errors.Is(err, errs.Corrupt) {
			return err
		}
	}
	current := r.marker.Catalog == r.header.Catalog || r.marker.Catalog == ""
	lost := current && (wasSQLite || r.header.CatalogLocation == r.report.Catalog)
	if lost || r.Force || r.DryRun {
		return nil
	}
	where := r.header.CatalogLocation
	if !current {
		where = "one that it got after this backup"
	}
	return errs.New(errs.InvalidInput, "the lake's catalog (%s) may still be in use, so nothing was restored; "+
		"give its URI with --replaces so that it can be retired, or give --force if it is lost or this warehouse is a copy", where)
}

// openOld sets r.old if the catalog at the URI is the warehouse's, and is not the target.
func (r *restorer) openOld(ctx context.Context, uri string) error {
	c, err := r.open(ctx, uri, true)
	if err != nil || c.Location() == r.report.Catalog {
		return err
	}
	found, err := c.Identity(ctx)
	if err == nil && found.Format > 0 && (found.ID == r.marker.Catalog || r.marker.Catalog == "" && found.ID == r.header.Catalog) {
		r.old = c
	}
	return err
}

func (r *restorer) mustOpenOld(ctx context.Context, uri string) error {
	if err := r.openOld(ctx, uri); err != nil || r.old != nil {
		return err
	}
	return errs.New(errs.InvalidInput,
		"the catalog to retire is not the one that the warehouse %s has now, or is the same as the new one; check both", r.lake.store.Location(""))
}

// retireAndBackUp is the start of a move, and leaves the backup in From.
func (r *restorer) retireAndBackUp(ctx context.Context, from, to string) (err error) {
	if r.marker == nil {
		return errs.New(errs.NotFound, "there is no lake at %s; check the warehouse", r.lake.store.Location(""))
	}
	if to == "" {
		return errs.New(errs.InvalidInput, "a move needs the URI of the new catalog")
	}
	if r.target, err = r.open(ctx, to, false); err != nil {
		return err
	}
	r.report.Catalog = r.target.Location()
	if err := r.mustOpenOld(ctx, from); err != nil {
		return err
	}
	// Writers should not be stopped for a move that is going to be refused. A retired catalog has
	// none, and its move may have got as far as filling the new one.
	found, err := r.old.Identity(ctx)
	if err == nil && !found.Retired {
		_, err = r.target.MayLoad(ctx, "")
	}
	if err != nil {
		return err
	}
	if err := r.retireOld(ctx); err != nil {
		return err
	}
	place, err := r.lake.backupPlace(ctx, "", r.marker.Warehouse)
	if err != nil {
		return err
	}
	taken, err := r.lake.writeBackup(ctx, place, time.Now().UTC().Truncate(time.Microsecond), r.old, *r.marker, r.Progress)
	r.From, r.report.Exact = taken.Location, true
	return err
}
