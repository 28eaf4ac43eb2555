package catalog

import (
	"context"
	"slices"

	"lakeio/native/internal/errs"
)

// DefaultDatabase always exists.
const DefaultDatabase = "default"

const insertDatabase = "INSERT INTO lakeio_databases (name) VALUES ($1) ON CONFLICT DO NOTHING"

// CreateDatabase creates a database, or gives errs.AlreadyExists.
func (c *Catalog) CreateDatabase(ctx context.Context, name string) error {
	if err := checkDatabaseName(name); err != nil {
		return err
	}
	return c.write(ctx, func(tx *transaction) error {
		switch exists, err := tx.lockDatabase(ctx, name); {
		case err != nil:
			return err
		case exists:
			return errs.New(errs.AlreadyExists, "the database %q already exists", name)
		}
		return tx.exec(ctx, insertDatabase, name)
	}, func(ctx context.Context, tx *transaction) (bool, error) {
		return tx.lockDatabase(ctx, name)
	})
}

// Databases lists the databases in byte order.
func (c *Catalog) Databases(ctx context.Context) (names []string, err error) {
	err = c.read(ctx, func(tx *transaction) error {
		names, err = tx.names(ctx, "SELECT name FROM lakeio_databases")
		return err
	})
	return names, err
}

// DropDatabase drops a database. One that holds tables, and DefaultDatabase, give errs.InvalidInput.
func (c *Catalog) DropDatabase(ctx context.Context, name string) error {
	if err := checkDatabaseName(name); err != nil {
		return err
	}
	if name == DefaultDatabase {
		return errs.New(errs.InvalidInput, "the database %q cannot be dropped", name)
	}
	return c.write(ctx, func(tx *transaction) error {
		switch exists, err := tx.lockDatabase(ctx, name); {
		case err != nil:
			return err
		case !exists:
			return noDatabase(name)
		}
		switch tables, err := tx.names(ctx, "SELECT name FROM lakeio_tables WHERE database_name = $1", name); {
		case err != nil:
			return err
		case len(tables) > 0:
			return errs.New(errs.InvalidInput,
				"the database %q still holds tables, such as %q; drop them first", name, tables[0])
		}
		return tx.exec(ctx, "DELETE FROM lakeio_databases WHERE name = $1", name)
	}, func(ctx context.Context, tx *transaction) (bool, error) {
		exists, err := tx.lockDatabase(ctx, name)
		return !exists, err
	})
}

// lockNames excludes all others that create or drop a database or a table. It comes before any
// table's lock.
func (tx *transaction) lockNames(ctx context.Context) error {
	var version int
	if _, err := tx.one(ctx, "SELECT format_version FROM lakeio_catalog"+tx.dialect.rowLock, nil, &version); err != nil {
		return err
	}
	return tx.checkFormat(version, FormatVersion)
}

func (tx *transaction) lockDatabase(ctx context.Context, name string) (exists bool, err error) {
	if err := tx.lockNames(ctx); err != nil {
		return false, err
	}
	return tx.hasDatabase(ctx, name)
}

func (tx *transaction) hasDatabase(ctx context.Context, name string) (bool, error) {
	return tx.one(ctx, "SELECT 1 FROM lakeio_databases WHERE name = $1", []any{name}, new(int))
}

// names returns the one text column of a query, sorted.
func (tx *transaction) names(ctx context.Context, query string, args ...any) ([]string, error) {
	var name string
	var names []string
	err := tx.each(ctx, query, args, []any{&name}, func() { names = append(names, name) })
	slices.Sort(names)
	return names, err
}

func noDatabase(name string) error {
	return errs.New(errs.NotFound, "there is no database %q", name)
}
