package read

// A reader that must keep the order of each key, or pair the buckets of two tables, asks for rows by
// its own number of buckets. Where files were written for a multiple of that, each belongs to one
// bucket. Any other is read for each bucket that it may have rows of, and its rows are hashed again.

import (
	"slices"

	"lakeio/native/internal/catalog"
	"lakeio/native/internal/columnar"
	"lakeio/native/internal/datafile"
	"lakeio/native/internal/keys"
	"lakeio/native/internal/schema"
)

// Lane is the rows of one of so many hash buckets, or, if Lanes is not 0, of one keys.Lane of them.
type Lane struct {
	Index   int `json:"index"`
	Buckets int `json:"buckets"`
	Lanes   int `json:"lanes,omitempty"`
}

// BucketsOf calls visit for each of n buckets that some of the files, which are of one partition,
// may have rows of. It gets the lists without the other files, and the condition that their rows must
// meet, which is nil if all do. With n = 0 there is one bucket.
func BucketsOf(n int, lists [][]catalog.File, visit func(bucket int, lists [][]catalog.File, only *Lane)) {
	if n == 0 {
		visit(0, lists, nil)
		return
	}
	byBucket, mixed := map[int][][]catalog.File{}, map[int]bool{}
	var buckets []int
	for i, files := range lists {
		for _, f := range files {
			step := gcd(f.Buckets, n)
			for bucket := f.Bucket % step; bucket < n; bucket += step {
				if byBucket[bucket] == nil {
					byBucket[bucket], buckets = make([][]catalog.File, len(lists)), append(buckets, bucket)
				}
				byBucket[bucket][i], mixed[bucket] = append(byBucket[bucket][i], f), mixed[bucket] || step != n
			}
		}
	}
	slices.Sort(buckets)
	for _, bucket := range buckets {
		var only *Lane
		if mixed[bucket] {
			only = &Lane{Index: bucket, Buckets: n}
		}
		visit(bucket, byBucket[bucket], only)
	}
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// PlanByBucket is Plan with splits that each have the rows of one of n buckets.
func (q *Query) PlanByBucket(files []catalog.File, n int, visit func(bucket int, s Split)) {
	for _, group := range datafile.Buckets(q.inWantedBuckets(files)) {
		BucketsOf(n, [][]catalog.File{group}, func(bucket int, lists [][]catalog.File, only *Lane) {
			for _, s := range q.PlanBucket(lists[0]) {
				s.Only = only
				visit(bucket, s)
			}
		})
	}
}

// InLane returns the query with only the rows of a lane.
func (q Query) InLane(lane Lane) Query {
	t := q.Table
	c := laneCondition{Lane: lane, query: &q, hashed: schema.Positions(t.Fields, t.HashBy)}
	if lane.Lanes > 0 {
		c.sources = schema.Positions(t.Fields, t.Partitioning().Sources())
	}
	return q.Restrict(c)
}

type laneCondition struct {
	Lane
	query           *Query
	hashed, sources []int
}

func (c laneCondition) Columns() []int { return union(c.hashed, c.sources) }

func (laneCondition) MayMatch(func(index int) columnar.Stats) bool { return true }

func (c laneCondition) Match(column func(index int) *columnar.Column, _ int, out []byte) {
	arena := c.query.Budget.NewArena()
	defer arena.Release()
	partition := func(int) []byte { return nil }
	if len(c.sources) > 0 {
		values, err := c.query.Table.Partitioning().Values(arena, columnsAt(column, c.sources))
		if err != nil {
			panic(err) // they were computed once already, when the rows were written
		}
		partition = values.Value
	}
	clear(out)
	for row, hash := range keys.Hash(arena, columnsAt(column, c.hashed)) {
		lane := keys.Bucket(hash, c.Buckets)
		if c.Lanes > 0 {
			lane = keys.Lane(partition(row), lane, c.Lanes)
		}
		if lane == c.Index {
			out[row] = 1
		}
	}
}
