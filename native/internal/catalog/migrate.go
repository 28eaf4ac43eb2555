package catalog

import (
	"context"
	_ "embed"
	"slices"

	"github.com/google/uuid"

	"lakeio/native/internal/errs"
)

//go:embed migrations/1.sql
var format1 string

// migrations[n] takes a catalog from format n to n+1. A released migration never changes.
var migrations = [...]string{format1}

// FormatVersion is the format that this release writes, and the newest that it reads.
const FormatVersion = len(migrations)

// migrate brings the catalog to format len(steps) in one transaction, and learns its id. A catalog
// that is already there is not locked, and a database that is refused is not changed.
func (c *Catalog) migrate(ctx context.Context, steps []string) error {
	var version int
	identify := func(ctx context.Context, tx *transaction) (err error) {
		if c.id, version, err = tx.identify(ctx); err != nil {
			return err
		}
		return c.checkFormat(version, len(steps))
	}
	if err := c.read(ctx, func(tx *transaction) error { return identify(ctx, tx) }); err != nil {
		return err
	}
	if version == 0 && c.options.MustExist {
		return errNoCatalog(c.location)
	}
	if err := c.setUp(ctx); err != nil || version == len(steps) {
		return err
	}

	migrated := func(ctx context.Context, tx *transaction) (bool, error) {
		if c.dialect.migrationLock != "" {
			if err := tx.exec(ctx, c.dialect.migrationLock); err != nil {
				return false, err
			}
		}
		err := identify(ctx, tx)
		return version == len(steps), err
	}
	return c.write(ctx, func(tx *transaction) error {
		if done, err := migrated(ctx, tx); done || err != nil {
			return err
		}
		for _, step := range steps[version:] {
			if err := tx.exec(ctx, c.dialect.types.Replace(step)); err != nil {
				return err
			}
		}
		if version > 0 {
			return tx.exec(ctx, "UPDATE lakeio_catalog SET format_version = $1", len(steps))
		}
		c.id = uuid.NewString()
		return tx.exec(ctx, "INSERT INTO lakeio_catalog (id, format_version) VALUES ($1, $2)", c.id, len(steps))
	}, migrated)
}

func (c *Catalog) setUp(ctx context.Context) error {
	if c.dialect.setUp == "" {
		return nil
	}
	return c.retry(ctx, func() error {
		_, err := c.db.ExecContext(ctx, c.dialect.setUp)
		return c.classify(ctx, err)
	})
}

// identify returns the catalog's id and format, which is 0 for an empty database.
func (tx *transaction) identify(ctx context.Context) (id string, version int, err error) {
	tables, err := tx.names(ctx, tx.dialect.listTables)
	if err != nil || len(tables) == 0 {
		return "", 0, err
	}
	if !slices.Contains(tables, "lakeio_catalog") {
		return "", 0, tx.corruptf("it has the table %q, but no lakeio_catalog", tables[0])
	}
	rows := 0
	err = tx.each(ctx, "SELECT id, format_version FROM lakeio_catalog", nil, []any{&id, &version}, func() { rows++ })
	if err == nil && (rows != 1 || version < 1) {
		err = tx.corruptf("lakeio_catalog must have one row with a positive format version")
	}
	return id, version, err
}

// checkFormat also runs whenever a table is looked up: a newer release may migrate the catalog
// while this one has it open.
func (c *Catalog) checkFormat(version, newest int) error {
	if version > retiredFormat {
		return errs.New(errs.InvalidInput,
			"the catalog %s is retired: its lake was moved or restored to another catalog; "+
				"connect with that one, or if the move was interrupted, run it again", c.location)
	}
	if version > newest {
		return errs.New(errs.InvalidInput,
			"the catalog %s has format version %d, and this release of lakeio reads up to version %d; upgrade lakeio",
			c.location, version, newest)
	}
	return nil
}
