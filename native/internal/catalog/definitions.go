package catalog

import (
	"bytes"
	"context"
	"encoding/json"

	"lakeio/native/internal/errs"
)

// MaxDefinitionBytes limits the document of a definition.
const MaxDefinitionBytes = 16 << 20

// Definition is one version of a table's fields, key, partitioning and options. It never changes.
type Definition struct {
	Version  DefinitionVersion
	Document json.RawMessage
}

const selectDefinition = "SELECT document FROM lakeio_definitions WHERE table_id = $1 AND version = $2"

func checkDefinition(document json.RawMessage, buckets int) error {
	if err := checkText("table definition", string(document), MaxDefinitionBytes); err != nil {
		return err
	}
	if !json.Valid(document) || buckets < 0 {
		return errs.New(errs.InvalidInput, "a table needs a definition in JSON and a bucket count that is not negative")
	}
	return nil
}

// DefinitionAt returns one version of a table's definition, or errs.NotFound. None ever expires.
func (c *Catalog) DefinitionAt(ctx context.Context, table TableID, version DefinitionVersion) (Definition, error) {
	definition := Definition{Version: version}
	err := c.readTable(ctx, table, func(tx *transaction, t Table) error {
		if version < 1 || version > t.Definition.Version {
			return errs.New(errs.NotFound,
				"the table %q has no definition %d; its current one is %d", t.Name, version, t.Definition.Version)
		}
		return tx.loadDefinition(ctx, table, &definition)
	})
	if err != nil {
		return Definition{}, err
	}
	return definition, nil
}

// Redefine makes the document definition base+1 and sets the bucket count, with no snapshot. It
// gives ErrStale unless base is the current definition.
func (c *Catalog) Redefine(
	ctx context.Context, table TableID, base DefinitionVersion, document json.RawMessage, buckets int,
) (Table, error) {
	if err := checkDefinition(document, buckets); err != nil {
		return Table{}, err
	}
	var redefined Table
	err := c.writeTable(ctx, c.durably(), table, func(tx *transaction, t Table) error {
		if err := t.checkVersion(base); err != nil {
			return err
		}
		if err := tx.define(ctx, &t, document); err != nil {
			return err
		}
		t.Buckets = buckets
		redefined = t
		return tx.saveTable(ctx, &t)
	}, func(ctx context.Context, tx *transaction, t Table) (bool, error) {
		// Someone else's definition counts as ours if it is the same.
		if t.Definition.Version == base || (t.Definition.Version == base+1 && t.Buckets != buckets) {
			return false, nil
		}
		next := Definition{Version: base + 1}
		err := tx.loadDefinition(ctx, table, &next)
		return bytes.Equal(next.Document, document), err
	})
	if err != nil {
		return Table{}, err
	}
	return redefined, nil
}

func (t *Table) checkVersion(read DefinitionVersion) error {
	if read != t.Definition.Version {
		return t.stale("its definition is now version %d, not %d", t.Definition.Version, read)
	}
	return nil
}

// define gives a locked table its next definition. The caller saves the table.
func (tx *transaction) define(ctx context.Context, table *Table, document json.RawMessage) error {
	table.Definition = Definition{Version: table.Definition.Version + 1, Document: document}
	return tx.insertDefinition(ctx, table.ID, table.Definition)
}

func (tx *transaction) insertDefinition(ctx context.Context, table TableID, definition Definition) error {
	return tx.exec(ctx, "INSERT INTO lakeio_definitions (table_id, version, document) VALUES ($1, $2, $3)",
		table, definition.Version, string(definition.Document))
}

// loadDefinition fills in the document of the definition's version.
func (tx *transaction) loadDefinition(ctx context.Context, table TableID, definition *Definition) error {
	found, err := tx.one(ctx, selectDefinition, []any{table, definition.Version}, (*[]byte)(&definition.Document))
	if err == nil && !found {
		err = tx.corruptf("definition %d of the table %s is missing", definition.Version, table)
	}
	return err
}
