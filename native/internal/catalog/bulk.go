package catalog

import "context"

const insertCommittedWrite = `INSERT INTO lakeio_writes
	(table_id, id, state, registered_micros, snapshot_id, snapshot_time_micros, snapshot_operation) VALUES`

// AppendHistory commits so many writes, each as a snapshot of its own, in one transaction. They
// must be new and have runs. Nothing protects their files from a vacuum beforehand, so this is for
// building the tables of benchmarks; see catalogtest.LoadHistory.
func (c *Catalog) AppendHistory(ctx context.Context, table TableID, commits int, write func(commit int) StagedWrite) error {
	const commitsPerBatch = 1024
	var last WriteID
	return c.writeTable(ctx, c.durably(), table, func(tx *transaction, t Table) error {
		for first := 0; first < commits; first += commitsPerBatch {
			var writes []StagedWrite
			for i := first; i < min(first+commitsPerBatch, commits); i++ {
				writes = append(writes, write(i))
			}
			if err := tx.appendHistory(ctx, &t, writes); err != nil {
				return err
			}
			last = writes[len(writes)-1].Write
		}
		return tx.saveTable(ctx, &t)
	}, func(ctx context.Context, tx *transaction, _ Table) (bool, error) {
		records, err := tx.writeStates(ctx, table, last)
		return len(records) > 0, err
	})
}

func (tx *transaction) appendHistory(ctx context.Context, table *Table, writes []StagedWrite) error {
	var files []File
	published := make(map[WriteID]Snapshot, len(writes))
	for _, write := range writes {
		commit, err := (&Change{Table: table.ID, Writes: []StagedWrite{write}}).prepare()
		if err != nil {
			return err
		}
		commit.table = *table
		before := len(files)
		files = commit.appendRuns(files, commit.ids)
		snapshot := Snapshot{TimeMicros: max(tx.nowMicros(), table.lastTimeMicros+1), Operation: OperationWrite}
		published[write.Write] = table.advance(snapshot, files[before:])
	}
	if err := table.admits(files); err != nil {
		return err
	}
	if err := tx.insertFiles(ctx, table.ID, files); err != nil {
		return err
	}
	err := insertRows(ctx, tx, insertSnapshot, writes, func(args []any, w *StagedWrite) []any {
		snapshot := published[w.Write]
		return append(append(args, table.ID), snapshot.columns()...)
	})
	if err != nil {
		return err
	}
	return insertRows(ctx, tx, insertCommittedWrite, writes, func(args []any, w *StagedWrite) []any {
		s := published[w.Write]
		return append(args, table.ID, w.Write, writeCommitted, s.TimeMicros, s.ID, s.TimeMicros, s.Operation)
	})
}
