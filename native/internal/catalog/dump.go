package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"lakeio/native/internal/errs"
)

// ColumnType is what a column holds. In a row that is an int64, a string or a []byte, or nil for NULL.
type ColumnType int

// The types.
const (
	Integer ColumnType = iota
	Text
	Bytes
)

// Layout describes a SQL table that a dump holds.
type Layout struct {
	Name    string
	Columns []string
	Types   []ColumnType
	key     string
}

// layout reads columns as "name", or "name:text" or "name:bytes" if they are not integers.
func layout(name, key, columns string) *Layout {
	l := &Layout{Name: name, key: key}
	for column := range strings.FieldsSeq(columns) {
		column, kind, _ := strings.Cut(column, ":")
		l.Columns = append(l.Columns, column)
		l.Types = append(l.Types, map[string]ColumnType{"text": Text, "bytes": Bytes}[kind])
	}
	return l
}

const (
	markLayout = "table_id:text name:text snapshot_id time_micros"
	fileLayout = `table_id:text path:text added_snapshot partitioning_id bucket buckets run_snapshot run_order run_index
		definition_version write_id:text row_count file_bytes footer_bytes footer_crc flags
		partition_value:bytes min_key:bytes max_key:bytes statistics:bytes`
)

// Dumped lists what a dump holds, in its order. A test holds it to the migrations.
var Dumped = []*Layout{
	layout("lakeio_databases", "name", "name:text"),
	layout("lakeio_tables", "id", `id:text database_name:text name:text definition_version buckets
		last_snapshot last_change last_rollback first_time_micros last_time_micros
		gate_owner:text gate_turn gate_since_micros gate_lease_micros
		last_expired expire_from sweep_added_after sweep_removed_after sweep_removed_through`),
	layout("lakeio_definitions", "table_id, version", "table_id:text version document:text"),
	layout("lakeio_snapshots", "table_id, id", `table_id:text id time_micros operation:text definition_version buckets
		added_files removed_files added_rows changelog_files`),
	layout("lakeio_tags", "table_id, name", markLayout),
	layout("lakeio_consumers", "table_id, name", markLayout),
	layout("lakeio_writes", "table_id, id",
		"table_id:text id:text state:text registered_micros snapshot_id snapshot_time_micros snapshot_operation:text"),
	layout("lakeio_files", "table_id, path, added_snapshot", fileLayout+" removed_snapshot partition_key:bytes"),
	layout("lakeio_changelogs", "table_id, added_snapshot, run_order", fileLayout),
}

// notDumped are the SQL tables that a dump knowingly leaves out.
var notDumped = []string{
	// A restored catalog gets an id of its own.
	"lakeio_catalog",
	// Leases and notes of recent work, which the service makes anew.
	"lakeio_service", "lakeio_service_instances", "lakeio_service_tasks", "lakeio_service_work",
}

// RowVisitor takes the rows of a dump, a SQL table after another. It only borrows each.
type RowVisitor func(table *Layout, row []any) error

// Dump visits every row, from one consistent read that takes no lock. Equal catalogs give equal
// rows in the same order, in either database. It also works on a catalog that is retired.
func (c *Catalog) Dump(ctx context.Context, visit RowVisitor) error {
	begun := false
	return c.read(ctx, func(tx *transaction) error {
		if begun {
			return errs.New(errs.Storage, "the read of the catalog %s was cut short; try again", c.location)
		}
		found, err := tx.identity(ctx)
		if err == nil {
			err = c.checkFormat(found.Format, FormatVersion)
		}
		for i := 0; i < len(Dumped) && err == nil; i++ {
			begun = true
			err = tx.dumpTable(ctx, Dumped[i], visit)
		}
		return err
	})
}

func (tx *transaction) dumpTable(ctx context.Context, table *Layout, visit RowVisitor) error {
	row, columns := make([]any, len(table.Columns)), make([]any, len(table.Columns))
	for i := range row {
		columns[i] = &row[i]
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var failure error
	query := fmt.Sprintf("SELECT %s FROM %s ORDER BY %s", strings.Join(table.Columns, ", "), table.Name, table.key)
	err := tx.each(ctx, query, nil, columns, func() {
		for i, value := range row {
			if !table.Types[i].holds(value) {
				failure = tx.corruptf("the column %s of %s holds a %T", table.Columns[i], table.Name, value)
			}
		}
		if failure == nil {
			failure = visit(table, row)
		}
		if failure != nil {
			stop()
		}
	})
	if failure != nil {
		return failure
	}
	return err
}

func (t ColumnType) holds(value any) bool {
	switch value.(type) {
	case int64:
		return t == Integer
	case string:
		return t == Text
	case []byte:
		return t == Bytes
	default:
		return value == nil
	}
}

// Load fills a catalog that has no tables with the rows of a dump, gives it an id, and reconciles
// it with the store, all in one transaction. A catalog that has that id is loaded already, and is
// only reconciled. rows may be called more than once, and c must have been opened AsFound.
func (c *Catalog) Load(ctx context.Context, id string, rows func(RowVisitor) error, r Reconciler) (results []Reconciled, err error) {
	if _, err := c.MayLoad(ctx, id); err != nil {
		return nil, err
	}
	if err := c.setUp(ctx); err != nil {
		return nil, err
	}
	lock := func(ctx context.Context, tx *transaction) (loaded bool, err error) {
		if err := tx.execIfAny(ctx, c.dialect.migrationLock); err != nil {
			return false, err
		}
		found, err := tx.identity(ctx)
		if err == nil && found.Format > 0 {
			err = tx.lockNames(ctx)
		}
		return found.ID == id, err
	}
	err = c.write(ctx, func(tx *transaction) error {
		loaded, err := lock(ctx, tx)
		if err == nil {
			// The store is read inside this transaction, which nobody else waits for.
			err = tx.execIfAny(ctx, c.dialect.mayIdle)
		}
		if err == nil && !loaded {
			err = tx.load(ctx, id, rows)
		}
		if err == nil {
			results, err = tx.reconcileAll(ctx, r)
		}
		return err
	}, lock)
	return results, err
}

func (tx *transaction) execIfAny(ctx context.Context, statement string) error {
	if statement == "" {
		return nil
	}
	return tx.exec(ctx, statement)
}

// MayLoad refuses a catalog that Load would refuse, and says which one it is even then.
func (c *Catalog) MayLoad(ctx context.Context, id string) (found Identity, err error) {
	err = c.read(ctx, func(tx *transaction) error {
		found, err = tx.vacancy(ctx, id)
		return err
	})
	return found, err
}

func (tx *transaction) vacancy(ctx context.Context, id string) (Identity, error) {
	found, err := tx.identity(ctx)
	if err != nil || found.Format == 0 {
		return found, err
	}
	if !found.Retired {
		if found.ID == id {
			return found, nil
		}
		if taken, err := tx.one(ctx, "SELECT 1 FROM lakeio_tables LIMIT 1", nil, new(int)); !taken || err != nil {
			return found, err
		}
	}
	return found, errs.New(errs.AlreadyExists,
		"the catalog %s is not empty, and a restore never overwrites; name a new SQLite file or an empty PostgreSQL database", tx.location)
}

func (tx *transaction) load(ctx context.Context, id string, rows func(RowVisitor) error) error {
	found, err := tx.vacancy(ctx, id)
	if err != nil {
		return err
	}
	statements := slices.Clone(migrations[found.Format:])
	for i := range statements {
		statements[i] = tx.dialect.types.Replace(statements[i])
	}
	for _, table := range Dumped {
		statements = append(statements, "DELETE FROM "+table.Name)
	}
	for _, statement := range append(statements, "DELETE FROM lakeio_catalog") {
		if err := tx.exec(ctx, statement); err != nil {
			return err
		}
	}
	if err := tx.exec(ctx, "INSERT INTO lakeio_catalog (id, format_version) VALUES ($1, $2)", id, FormatVersion); err != nil {
		return err
	}
	return tx.insertDump(ctx, rows)
}

func (tx *transaction) insertDump(ctx context.Context, rows func(RowVisitor) error) error {
	const batchRows = 64
	var current *Layout
	var batch [][]any
	flush := func() error {
		if len(batch) == 0 {
			return nil
		}
		defer func() { batch = batch[:0] }()
		insert := fmt.Sprintf("INSERT INTO %s (%s) VALUES", current.Name, strings.Join(current.Columns, ", "))
		return insertRows(ctx, tx, insert, batch, func(args []any, row *[]any) []any { return append(args, *row...) })
	}
	err := rows(func(table *Layout, row []any) error {
		if table != current || len(batch) == batchRows {
			if err := flush(); err != nil {
				return err
			}
		}
		current, batch = table, append(batch, slices.Clone(row))
		return nil
	})
	if err != nil {
		return err
	}
	return flush()
}
