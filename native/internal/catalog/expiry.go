package catalog

// A file row is needed while a kept snapshot lies in [added, removed). When the snapshots first to
// last expire between the kept neighbours before and after, the rows that this frees are exactly
// those added after before, and removed after first and no later than after. An index finds them by
// removed, so what an old tag holds is looked at once, when its remover's turn comes.

import (
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"lakeio/native/internal/errs"
)

// One call of Expire drops at most so many snapshots, and about so many file rows.
const (
	expirySnapshots = 128
	expiryFiles     = 512
)

// Retention says which snapshots are due: those beyond the newest Max, and those at least Age old
// that are beyond the newest Min.
type Retention struct {
	// A Max of 0 sets no limit.
	Min, Max int
	// ConsumerAge is how long a consumer may go without an update, or for ever if it is 0.
	Age, ConsumerAge time.Duration
}

// Expired is what one call of Expire did.
type Expired struct {
	Snapshots int
	// Paths have no row any more, and never will. The caller deletes them.
	Paths []string
	// More says that another call has more to do.
	More bool
}

type expiryState struct {
	// last is the newest snapshot that has expired.
	last SnapshotID
	// from is where the search for due snapshots starts: all that are kept before it are tagged.
	from SnapshotID
	// sweep is zero unless a call left some of the rows that it freed.
	sweep sweep
}

// sweep describes file rows that no kept snapshot has.
type sweep struct{ addedAfter, removedAfter, removedThrough SnapshotID }

// The sums keep the planners to the index that is meant.
const (
	selectConsumerBounds = `SELECT COALESCE(MIN(CASE WHEN time_micros > $2 THEN snapshot_id END), $3),
		COUNT(CASE WHEN time_micros <= $2 THEN 1 END) FROM lakeio_consumers WHERE table_id = $1`
	selectUntagged = `SELECT id, time_micros, COALESCE(changelog_files, 0) FROM lakeio_snapshots s
		WHERE table_id = $1 AND id BETWEEN $2 AND $3
		AND NOT EXISTS (SELECT 1 FROM lakeio_tags WHERE table_id = $1 AND snapshot_id = s.id) ORDER BY id LIMIT `
	selectNeighbours = `SELECT
		COALESCE((SELECT id FROM lakeio_snapshots WHERE table_id = $1 AND id < $2 ORDER BY id DESC LIMIT 1), 0),
		(SELECT id FROM lakeio_snapshots WHERE table_id = $1 AND id > $3 ORDER BY id LIMIT 1)`
	deleteChangelogs = "DELETE FROM lakeio_changelogs WHERE table_id = $1 AND added_snapshot BETWEEN $2 AND $3 RETURNING path"
	selectSwept      = `SELECT path, removed_snapshot FROM lakeio_files WHERE table_id = $1 AND added_snapshot + 0 > $2
		AND removed_snapshot > $3 AND removed_snapshot <= $4 ORDER BY removed_snapshot LIMIT `
	deleteSwept = `DELETE FROM lakeio_files
		WHERE table_id = $1 AND added_snapshot + 0 > $2 AND removed_snapshot + 0 <= $3 AND path IN`
)

// Expire drops idle consumers, then a batch of the snapshots that are due, and the file rows that
// only those had. It keeps the latest snapshot, tagged ones, and all from a consumer's position on.
// If nothing is due it takes no lock.
func (c *Catalog) Expire(ctx context.Context, table TableID, retention Retention) (Expired, error) {
	if retention.Min < 0 || retention.Max < 0 || retention.Age < 0 || retention.ConsumerAge < 0 {
		return Expired{}, errs.New(errs.InvalidInput, "a retention cannot be negative: %+v", retention)
	}
	due, err := c.ExpiryDue(ctx, table, retention)
	if err != nil || !due {
		return Expired{}, err
	}
	e := expiry{Retention: retention, nowMicros: c.nowMicros()}
	err = c.writeTable(ctx, c.durably(), table, func(tx *transaction, t Table) error {
		return e.run(ctx, tx, &t)
	}, e.landed)
	if err != nil {
		return Expired{}, err
	}
	return e.result, nil
}

// ExpiryDue reports whether Expire has anything to do. It takes no lock.
func (c *Catalog) ExpiryDue(ctx context.Context, table TableID, retention Retention) (due bool, err error) {
	e := expiry{Retention: retention, nowMicros: c.nowMicros()}
	err = c.readTable(ctx, table, func(tx *transaction, t Table) (err error) {
		due, err = e.anyDue(ctx, tx, &t)
		return err
	})
	return due, err
}

// expiry is one call of Expire.
type expiry struct {
	Retention
	nowMicros int64

	result Expired
	// dropped is a snapshot that the call dropped, or 0.
	dropped SnapshotID
}

// idleMicros is the time up to which a consumer's last update makes it idle.
func (e *expiry) idleMicros() int64 {
	if e.ConsumerAge == 0 {
		return math.MinInt64
	}
	return e.nowMicros - e.ConsumerAge.Microseconds() - 1
}

// due returns the oldest snapshots that are due, and counts the idle consumers, which hold none back.
func (e *expiry) due(ctx context.Context, tx *transaction, table *Table, limit int) (ids []SnapshotID, idle int, err error) {
	var needed SnapshotID
	args := []any{table.ID, e.idleMicros(), table.LastSnapshot}
	if _, err := tx.one(ctx, selectConsumerBounds, args, &needed, &idle); err != nil {
		return nil, 0, err
	}
	var beyondMax SnapshotID
	if e.Max > 0 {
		beyondMax = table.LastSnapshot - SnapshotID(e.Max)
	}
	through := min(needed-1, max(beyondMax, table.LastSnapshot-SnapshotID(e.Min)))
	if through < max(table.expiry.from, 1) {
		return nil, idle, nil
	}
	var id SnapshotID
	var timeMicros, changelogFiles, files int64
	err = tx.each(ctx, selectUntagged+strconv.Itoa(limit), []any{table.ID, table.expiry.from, through},
		[]any{&id, &timeMicros, &changelogFiles}, func() {
			// A snapshot's time can be ahead of the clock, and an age of 0 must still cover it.
			old := e.Age == 0 || timeMicros <= e.nowMicros-e.Age.Microseconds()
			if (old || id <= beyondMax) && files < expiryFiles {
				ids, files = append(ids, id), files+changelogFiles
			}
		})
	return ids, idle, err
}

func (e *expiry) anyDue(ctx context.Context, tx *transaction, table *Table) (bool, error) {
	if table.expiry.sweep != (sweep{}) {
		return true, nil
	}
	ids, idle, err := e.due(ctx, tx, table, 1)
	return len(ids) > 0 || idle > 0, err
}

func (e *expiry) run(ctx context.Context, tx *transaction, table *Table) error {
	e.result, e.dropped = Expired{}, 0
	ids, idle, err := e.due(ctx, tx, table, expirySnapshots)
	if err == nil && idle > 0 {
		err = tx.exec(ctx, "DELETE FROM lakeio_consumers WHERE table_id = $1 AND time_micros <= $2", table.ID, e.idleMicros())
	}
	if err != nil {
		return err
	}
	paths, err := tx.sweep(ctx, table, nil)
	// A sweep that is not finished has filled the batch.
	for err == nil && len(ids) > 0 && len(paths) < expiryFiles {
		count := 1
		for count < len(ids) && ids[count] == ids[count-1]+1 {
			count++
		}
		paths, err = tx.dropSnapshots(ctx, table, ids[0], ids[count-1], paths)
		e.dropped, ids = ids[0], ids[count:]
		e.result.Snapshots += count
	}
	if err != nil {
		return err
	}
	slices.Sort(paths)
	if e.result.Paths, err = tx.unreferenced(ctx, table.ID, slices.Compact(paths)); err != nil {
		return err
	}
	if e.result.More, err = e.anyDue(ctx, tx, table); err != nil {
		return err
	}
	return tx.saveTable(ctx, table)
}

// landed cannot tell this call's work from the same work of another, and need not.
func (e *expiry) landed(ctx context.Context, tx *transaction, table Table) (bool, error) {
	if kept, err := tx.isKept(ctx, table.ID, e.dropped); kept || err != nil {
		return false, err
	}
	if _, idle, err := e.due(ctx, tx, &table, 1); idle > 0 || err != nil {
		return false, err
	}
	free, err := tx.unreferenced(ctx, table.ID, e.result.Paths)
	return len(free) == len(e.result.Paths), err
}

// dropSnapshots drops consecutive snapshots, and appends the paths of the rows that it deletes.
func (tx *transaction) dropSnapshots(ctx context.Context, table *Table, first, last SnapshotID, paths []string) ([]string, error) {
	args, state := []any{table.ID, first, last}, &table.expiry
	if err := tx.exec(ctx, "DELETE FROM lakeio_snapshots WHERE table_id = $1 AND id BETWEEN $2 AND $3", args...); err != nil {
		return nil, err
	}
	var path string
	if err := tx.each(ctx, deleteChangelogs, args, []any{&path}, func() { paths = append(paths, path) }); err != nil {
		return nil, err
	}
	state.last, state.from, state.sweep.removedAfter = max(state.last, last), last+1, first
	if _, err := tx.one(ctx, selectNeighbours, args, &state.sweep.addedAfter, &state.sweep.removedThrough); err != nil {
		return nil, err
	}
	return tx.sweep(ctx, table, paths)
}

// sweep deletes a batch of the rows of the table's sweep, and appends their paths.
func (tx *transaction) sweep(ctx context.Context, table *Table, paths []string) ([]string, error) {
	s, before := table.expiry.sweep, len(paths)
	if s == (sweep{}) {
		return paths, nil
	}
	var path string
	var removed SnapshotID
	err := tx.each(ctx, selectSwept+strconv.Itoa(expiryFiles), []any{table.ID, s.addedAfter, s.removedAfter, s.removedThrough},
		[]any{&path, &removed}, func() { paths = append(paths, path) })
	if err != nil {
		return nil, err
	}
	if len(paths)-before < expiryFiles {
		table.expiry.sweep = sweep{}
	} else {
		table.expiry.sweep.removedAfter = removed - 1
	}
	return paths, execIn(ctx, tx, deleteSwept, []any{table.ID, s.addedAfter, s.removedThrough}, paths[before:])
}
