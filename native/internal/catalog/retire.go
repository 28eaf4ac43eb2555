package catalog

// A catalog whose lake has moved to another is retired by adding retiredFormat to its format version.
// Every release reads that version with each table that it looks up or locks, and refuses a greater
// one than it knows. So even a process that is already connected can commit and delete nothing more.

import "context"

const retiredFormat = 1_000_000

// Identity is what a database says of itself.
type Identity struct {
	ID string
	// Format is 0 for a database that holds no catalog.
	Format  int
	Retired bool
}

// Identity is for a catalog that was opened AsFound.
func (c *Catalog) Identity(ctx context.Context) (found Identity, err error) {
	err = c.read(ctx, func(tx *transaction) error {
		found, err = tx.identity(ctx)
		return err
	})
	return found, err
}

func (tx *transaction) identity(ctx context.Context) (Identity, error) {
	id, version, err := tx.identify(ctx)
	return Identity{ID: id, Format: version % retiredFormat, Retired: version > retiredFormat}, err
}

// Location names the catalog, with no secret: a path, or postgresql://host:port/database with its
// search_path, if the URI has one.
func (c *Catalog) Location() string { return c.location }

// SetRetired retires the catalog, after the commits under way and before any other, or undoes that.
func (c *Catalog) SetRetired(ctx context.Context, retired bool) error {
	set := func(ctx context.Context, tx *transaction) (bool, error) {
		var version int
		if _, err := tx.one(ctx, "SELECT format_version FROM lakeio_catalog"+c.dialect.rowLock, nil, &version); err != nil {
			return false, err
		}
		if version %= retiredFormat; retired {
			version += retiredFormat
		}
		if err := tx.execIfAny(ctx, c.dialect.lockAllTables); err != nil {
			return false, err
		}
		return true, tx.exec(ctx, "UPDATE lakeio_catalog SET format_version = $1", version)
	}
	// A look-up commits too, so doing it again settles the outcome.
	return c.write(ctx, func(tx *transaction) error {
		_, err := set(ctx, tx)
		return err
	}, set)
}
