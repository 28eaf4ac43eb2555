package catalog

import (
	"context"

	"lakeio/native/internal/errs"
)

// Tag is a name for a snapshot, which keeps it from expiring.
type Tag struct {
	Name          string
	Snapshot      SnapshotID
	CreatedMicros int64
}

// Consumer is a named reader of a table's changes. No snapshot from its position on expires.
type Consumer struct {
	Name string
	// Position is the last snapshot that it has consumed, or 0.
	Position      SnapshotID
	UpdatedMicros int64
}

// mark is how both are stored.
type mark struct {
	name       string
	snapshot   SnapshotID
	timeMicros int64
}

func (m mark) tag() Tag           { return Tag{m.name, m.snapshot, m.timeMicros} }
func (m mark) consumer() Consumer { return Consumer{m.name, m.snapshot, m.timeMicros} }

type markKind struct{ noun, sqlTable string }

var (
	tagMarks      = markKind{"tag", "lakeio_tags"}
	consumerMarks = markKind{"consumer", "lakeio_consumers"}
)

// CreateTag names a snapshot, which may be Latest or 0. A name in use gives errs.AlreadyExists.
func (c *Catalog) CreateTag(ctx context.Context, table TableID, name string, id SnapshotID) (Tag, error) {
	created, err := c.putMark(ctx, tagMarks, table, name, func(tx *transaction, t Table) (SnapshotID, error) {
		switch old, found, err := tx.findMark(ctx, tagMarks, table, name); {
		case err != nil:
			return 0, err
		case found:
			return 0, errs.New(errs.AlreadyExists,
				"the table %q already has the tag %q, for snapshot %d", t.Name, name, old.snapshot)
		}
		snapshot, err := tx.snapshot(ctx, t, id)
		return snapshot.ID, err
	})
	return created.tag(), err
}

// Tag returns the tag of that name, or errs.NotFound.
func (c *Catalog) Tag(ctx context.Context, table TableID, name string) (Tag, error) {
	found, err := c.readMark(ctx, tagMarks, table, name)
	return found.tag(), err
}

// Tags lists a table's tags by name.
func (c *Catalog) Tags(ctx context.Context, table TableID) ([]Tag, error) {
	return listMarks(ctx, c, tagMarks, table, mark.tag)
}

// DropTag drops a tag, or gives errs.NotFound. The next expiry considers its snapshot again.
func (c *Catalog) DropTag(ctx context.Context, table TableID, name string) error {
	return c.dropMark(ctx, tagMarks, table, name)
}

// SetConsumer creates a consumer or moves it, either way. It gives errs.SnapshotExpired unless the
// position, which may be Latest or 0, and all the snapshots after it are still kept.
func (c *Catalog) SetConsumer(ctx context.Context, table TableID, name string, position SnapshotID) error {
	_, err := c.putMark(ctx, consumerMarks, table, name, func(tx *transaction, t Table) (SnapshotID, error) {
		snapshot, err := tx.snapshot(ctx, t, position)
		if err == nil && t.expiry.last > 0 && snapshot.ID <= t.expiry.last {
			err = errs.New(errs.SnapshotExpired,
				"the changes after snapshot %d of the table %q have expired; a consumer can start from snapshot %d",
				snapshot.ID, t.Name, t.expiry.last+1)
		}
		return snapshot.ID, err
	})
	return err
}

// Consumer returns the consumer of that name, or errs.NotFound.
func (c *Catalog) Consumer(ctx context.Context, table TableID, name string) (Consumer, error) {
	found, err := c.readMark(ctx, consumerMarks, table, name)
	return found.consumer(), err
}

// Consumers lists a table's consumers by name.
func (c *Catalog) Consumers(ctx context.Context, table TableID) ([]Consumer, error) {
	return listMarks(ctx, c, consumerMarks, table, mark.consumer)
}

// DropConsumer drops a consumer, or gives errs.NotFound.
func (c *Catalog) DropConsumer(ctx context.Context, table TableID, name string) error {
	return c.dropMark(ctx, consumerMarks, table, name)
}

func (k markKind) checkName(name string) error { return checkText(k.noun+" name", name, MaxNameBytes) }

func (k markKind) selectAll() string {
	return "SELECT name, snapshot_id, time_micros FROM " + k.sqlTable + " WHERE table_id = $1"
}

func (m *mark) columns() []any { return []any{&m.name, &m.snapshot, &m.timeMicros} }

// putMark stores a mark at the snapshot that choose returns under the table's lock.
func (c *Catalog) putMark(
	ctx context.Context, kind markKind, table TableID, name string, choose func(*transaction, Table) (SnapshotID, error),
) (mark, error) {
	if err := kind.checkName(name); err != nil {
		return mark{}, err
	}
	var put mark
	err := c.writeTable(ctx, c.durably(), table, func(tx *transaction, t Table) error {
		snapshot, err := choose(tx, t)
		if err != nil {
			return err
		}
		put = mark{name, snapshot, tx.nowMicros()}
		return tx.exec(ctx, "INSERT INTO "+kind.sqlTable+` (table_id, name, snapshot_id, time_micros)
			VALUES ($1, $2, $3, $4) ON CONFLICT (table_id, name)
			DO UPDATE SET snapshot_id = excluded.snapshot_id, time_micros = excluded.time_micros`,
			table, put.name, put.snapshot, put.timeMicros)
	}, func(ctx context.Context, tx *transaction, _ Table) (bool, error) {
		stored, _, err := tx.findMark(ctx, kind, table, name)
		return stored == put, err
	})
	if err != nil {
		return mark{}, err
	}
	return put, nil
}

func (c *Catalog) dropMark(ctx context.Context, kind markKind, table TableID, name string) error {
	var dropped mark
	return c.writeTable(ctx, c.durably(), table, func(tx *transaction, t Table) (err error) {
		if dropped, err = tx.mark(ctx, kind, t, name); err != nil {
			return err
		}
		if err := tx.exec(ctx, "DELETE FROM "+kind.sqlTable+" WHERE table_id = $1 AND name = $2", table, name); err != nil {
			return err
		}
		t.expiry.from = min(t.expiry.from, dropped.snapshot)
		return tx.saveTable(ctx, &t)
	}, func(ctx context.Context, tx *transaction, _ Table) (bool, error) {
		stored, _, err := tx.findMark(ctx, kind, table, name)
		return stored != dropped, err
	})
}

func (c *Catalog) readMark(ctx context.Context, kind markKind, table TableID, name string) (found mark, err error) {
	err = c.readTable(ctx, table, func(tx *transaction, t Table) error {
		found, err = tx.mark(ctx, kind, t, name)
		return err
	})
	return found, err
}

func listMarks[T any](ctx context.Context, c *Catalog, kind markKind, table TableID, convert func(mark) T) (all []T, err error) {
	err = c.readTable(ctx, table, func(tx *transaction, _ Table) error {
		var m mark
		all = nil
		return tx.each(ctx, kind.selectAll()+" ORDER BY name", []any{table}, m.columns(), func() { all = append(all, convert(m)) })
	})
	return all, err
}

func (tx *transaction) mark(ctx context.Context, kind markKind, table Table, name string) (mark, error) {
	if err := kind.checkName(name); err != nil {
		return mark{}, err
	}
	m, found, err := tx.findMark(ctx, kind, table.ID, name)
	if err == nil && !found {
		err = errs.New(errs.NotFound, "the table %q has no %s %q", table.Name, kind.noun, name)
	}
	return m, err
}

func (tx *transaction) findMark(ctx context.Context, kind markKind, table TableID, name string) (m mark, found bool, err error) {
	found, err = tx.one(ctx, kind.selectAll()+" AND name = $2", []any{table, name}, m.columns()...)
	return m, found, err
}
