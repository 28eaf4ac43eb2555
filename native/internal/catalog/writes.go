package catalog

import (
	"context"
	"slices"

	"lakeio/native/internal/errs"
)

// writeState is where a write stands. The zero value is that of an id that was never registered.
type writeState string

const (
	writeOpen      writeState = "open"
	writeCommitted writeState = "committed"
	writeGivenUp   writeState = "given-up"
)

type writeRecord struct {
	state writeState
	// snapshot published a committed write. Once it has expired, only its id, time and operation
	// are known.
	snapshot Snapshot
}

const (
	insertWrite = `INSERT INTO lakeio_writes (table_id, id, state, registered_micros)
		VALUES ($1, $2, $3, $4) ON CONFLICT (table_id, id) DO UPDATE SET state = CASE
		WHEN lakeio_writes.state = 'open' THEN excluded.state ELSE lakeio_writes.state END
		RETURNING state`
	selectWrites = `SELECT id, state, COALESCE(snapshot_id, 0), COALESCE(snapshot_time_micros, 0),
		COALESCE(snapshot_operation, '') FROM lakeio_writes WHERE table_id = $1 AND id IN`
	commitWrites = `UPDATE lakeio_writes SET state = 'committed', snapshot_id = $2,
		snapshot_time_micros = $3, snapshot_operation = $4 WHERE table_id = $1 AND id IN`
)

// RegisterWrite opens a write, and must succeed before its first upload. Repeating it is harmless
// while the write is open, and gives errs.Conflict afterwards.
func (c *Catalog) RegisterWrite(ctx context.Context, table TableID, id WriteID) error {
	state, err := c.moveWrite(ctx, table, id, writeOpen)
	if err == nil && state != writeOpen {
		err = errs.New(errs.Conflict, "the write %s is already %s; a new write needs a new id", id, state)
	}
	return err
}

// AbortWrite gives a write up, unless it is committed, and reports whether the caller may delete
// its files. Nothing else permits that, not even a failed commit.
func (c *Catalog) AbortWrite(ctx context.Context, table TableID, id WriteID) (mayDelete bool, err error) {
	state, err := c.moveWrite(ctx, table, id, writeGivenUp)
	return err == nil && state == writeGivenUp, err
}

// moveWrite puts a write that is new or open in the target state, and returns the state it ends in.
func (c *Catalog) moveWrite(ctx context.Context, table TableID, id WriteID, target writeState) (state writeState, err error) {
	if err := id.check(); err != nil {
		return "", err
	}
	err = c.write(ctx, func(tx *transaction) error {
		if _, err := tx.lockTable(ctx, table); err != nil {
			return err
		}
		_, err := tx.one(ctx, insertWrite, []any{table, id, target, c.options.Clock().UnixMicro()}, &state)
		return err
	}, func(ctx context.Context, tx *transaction) (bool, error) {
		_, records, err := tx.lockWrites(ctx, table, []WriteID{id})
		state = records[id].state
		return state == target || state == writeCommitted || state == writeGivenUp, err
	})
	return state, err
}

// lockWrites takes a table's lock, and then reads where some of its writes stand.
func (tx *transaction) lockWrites(ctx context.Context, id TableID, writes []WriteID) (Table, map[WriteID]writeRecord, error) {
	table, err := tx.lockTable(ctx, id)
	if err != nil {
		return Table{}, nil, err
	}
	records := make(map[WriteID]writeRecord, len(writes))
	var write WriteID
	var record writeRecord
	columns := []any{&write, &record.state, &record.snapshot.ID, &record.snapshot.TimeMicros, &record.snapshot.Operation}
	for batch := range slices.Chunk(writes, tx.dialect.batch) {
		query, args := withList(selectWrites, []any{id}, batch)
		if err := tx.each(ctx, query, args, columns, func() { records[write] = record }); err != nil {
			return Table{}, nil, err
		}
	}
	for write, record := range records {
		if record.state != writeCommitted {
			continue
		}
		if _, err := tx.one(ctx, selectSnapshot, []any{id, record.snapshot.ID}, record.snapshot.columns()...); err != nil {
			return Table{}, nil, err
		}
		records[write] = record
	}
	return table, records, nil
}

// checkOpen refuses to commit a write whose files may have been deleted.
func (r writeRecord) checkOpen(table Table, id WriteID) error {
	switch r.state {
	case writeOpen:
		return nil
	case writeGivenUp:
		return errs.New(errs.Conflict,
			"the write %s to the table %q was given up and its files may be gone, so nothing was committed; "+
				"write its rows again", id, table.Name)
	default:
		return errs.New(errs.Conflict,
			"the write %s to the table %q is not registered in this catalog, so nothing was committed; "+
				"write its rows again", id, table.Name)
	}
}

func (tx *transaction) markCommitted(ctx context.Context, table TableID, writes []WriteID, s Snapshot) error {
	for batch := range slices.Chunk(writes, tx.dialect.batch) {
		query, args := withList(commitWrites, []any{table, s.ID, s.TimeMicros, s.Operation}, batch)
		if err := tx.exec(ctx, query, args...); err != nil {
			return err
		}
	}
	return nil
}
