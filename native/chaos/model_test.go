//go:build linux

package chaos

// Each writer numbers its commits from 1, and a commit's rows follow from the two numbers. So the
// last commit of each writer that a table shows gives every row that the table must have. A commit
// that is lost, doubled or partly visible leaves a wrong sum, or a wrong count of equal rows.

import (
	"context"
	"fmt"
	"maps"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	lakeio "lakeio/native"
)

const (
	sumsTable = "sums"
	logTable  = "log"

	partitions = 2
	slots      = 6
	// All writers add to the keys of this one, too.
	everyone = -1
)

// A row's first three columns are the key of the sums.
type row struct{ partition, writer, slot, commit, amount int64 }

var rowSchema = func() *arrow.Schema {
	var fields []arrow.Field
	for _, name := range []string{"part", "writer", "slot", "commit", "amount"} {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64})
	}
	return arrow.NewSchema(fields, nil)
}()

// Only the service looks after the sums. The log's writers also compact and expire it, and are
// killed in that. Neither keeps a snapshot longer than its consumers need it.
var specs = map[string]lakeio.TableSpec{
	sumsTable: {
		PrimaryKey: []string{"part", "writer", "slot"}, PartitionBy: []string{"part"},
		Options: map[string]string{
			"merge-engine": "aggregation", "fields.commit.aggregate-function": "max", "fields.amount.aggregate-function": "sum",
			"bucket": "2", "write-only": "true", "snapshot.num-retained.max": "1",
		},
	},
	logTable: {
		PartitionBy: []string{"part"},
		Options:     map[string]string{"bucket-key": "slot", "bucket": "2", "snapshot.num-retained.max": "1"},
	},
}

func tablesOf(commit int64) []string {
	return [][]string{{logTable}, {sumsTable, logTable}, {sumsTable}}[commit%3]
}

func rowsOf(writer, commit int64) (rows []row) {
	for partition := range int64(partitions) {
		rows = append(rows, row{partition, everyone, 0, commit, 1})
		for slot := range int64(slots) {
			rows = append(rows, row{partition, writer, slot, commit, commit*commit + slot})
		}
	}
	return rows
}

func input(rows []row) array.RecordReader {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, rowSchema)
	for _, r := range rows {
		for i, value := range []int64{r.partition, r.writer, r.slot, r.commit, r.amount} {
			builder.Field(i).(*array.Int64Builder).Append(value)
		}
	}
	reader, _ := array.NewRecordReader(rowSchema, []arrow.RecordBatch{builder.NewRecordBatch()}) // the schemas match
	return reader
}

// progress has the last commit of each writer.
type progress map[int64]int64

// content counts the copies of each row of a table.
type content map[row]int

// add takes in the rows of a scan, or applies those of a scan of changes.
func (c content) add(ctx context.Context, scan *lakeio.Scan) error {
	reader, err := scan.Read(ctx)
	if err != nil {
		return err
	}
	defer reader.Release()
	changeColumn := reader.Schema().FieldIndices("_change_type")
	for reader.Next() {
		batch := reader.RecordBatch()
		for i := range int(batch.NumRows()) {
			value := func(column int) int64 { return batch.Column(column).(*array.Int64).Value(i) }
			r := row{value(0), value(1), value(2), value(3), value(4)}
			if len(changeColumn) == 0 || batch.Column(changeColumn[0]).ValueStr(i)[0] == '+' {
				c[r]++
			} else if c[r]--; c[r] < 0 {
				return fmt.Errorf("a change takes away %+v, which is not there", r)
			} else if c[r] == 0 {
				delete(c, r)
			}
		}
	}
	return reader.Err()
}

func (p progress) content(table string) content {
	want, sums := content{}, map[row]row{}
	for writer, last := range p {
		for commit := int64(1); commit <= last; commit++ {
			for _, name := range tablesOf(commit) {
				if name != table {
					continue
				}
				for _, r := range rowsOf(writer, commit) {
					if table == logTable {
						want[r]++
						continue
					}
					key := row{partition: r.partition, writer: r.writer, slot: r.slot}
					r.commit, r.amount = max(r.commit, sums[key].commit), r.amount+sums[key].amount
					sums[key] = r
				}
			}
		}
	}
	for r := range maps.Values(sums) {
		want[r]++
	}
	return want
}

// wholeCommits returns how far each writer has come in some tables, or an error unless they hold
// each commit up to there, once and whole.
func wholeCommits(tables map[string]content) (progress, error) {
	seen := progress{}
	for _, got := range tables {
		for r := range got {
			if r.writer != everyone {
				seen[r.writer] = max(seen[r.writer], r.commit)
			}
		}
	}
	for name, got := range tables {
		want := seen.content(name)
		for _, rows := range []content{want, got} {
			for r := range rows {
				if got[r] != want[r] {
					return nil, fmt.Errorf("%s has %+v %d times, not %d, after the commits %v", name, r, got[r], want[r], seen)
				}
			}
		}
	}
	return seen, nil
}

// covers returns an error unless p has all the commits of an earlier progress.
func (p progress) covers(earlier progress, were string) error {
	for writer, commit := range earlier {
		if p[writer] < commit {
			return fmt.Errorf("writer %d's commit %d was %s, but its last is now %d", writer, commit, were, p[writer])
		}
	}
	return nil
}
